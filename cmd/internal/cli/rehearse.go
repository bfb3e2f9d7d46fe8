package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/hermes/hermes/cmd/internal/display"
	"github.com/hermes/hermes/cmd/internal/rehearsal"
	"github.com/hermes/hermes/internal/proc"
	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/runner/dataset"
	"github.com/hermes/hermes/scheduler"
	"github.com/hermes/hermes/workflows"
)

func (a *app) testCommand() *cobra.Command {
	var verbose bool
	var only string
	command := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the *.test.yaml cases of workflows, with no network, model or key",
		Long: `Run the *.test.yaml cases at or under each PATH: by default under the current folder or, if it
has none, among the installed workflows. A workflow's file or installed name stands for its test.
NAME.test.yaml tests NAME.yaml:

  cases:
    - name: reports a full disk
      given:                      # what each step gets back
        check:
          - terminal: df -h
            result: /dev/sda1 97%
          - The disk is 97% full.
      expect:
        messages: [{contains: 97%}]`,
		RunE: func(c *cobra.Command, args []string) error { return a.test(c.Context(), args, only, verbose) },
	}
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "show every case, and the steps of its runs")
	command.Flags().StringVar(&only, "run", "", "run only the cases whose names match `REGEXP`")
	return a.jsonFlag(command)
}

// loadTests loads all the test files before any is run, and reports every bad one.
func (a *app) loadTests(paths []string) (files []*rehearsal.File, err error) {
	if err := a.configure(); err != nil {
		return nil, err
	}
	for i, path := range paths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			workflow, err := a.findWorkflow(path)
			if err != nil {
				return nil, err
			}
			paths[i] = workflow.Path
		}
	}
	found, err := rehearsal.Find(lo.CoalesceSliceOrEmpty(paths, []string{"."})...)
	if _, absent := os.Stat(a.config().WorkflowsDir()); err == nil && absent == nil && len(paths)+len(found) == 0 {
		found, err = rehearsal.Find(a.config().WorkflowsDir())
	}
	if err != nil {
		return nil, invalid("%w", err)
	} else if len(found) == 0 {
		return nil, invalid("found no *%s file: see `hermes test --help`, or make one from a run with `hermes runs replay ID --save`", rehearsal.Suffix)
	}
	var bad []error
	for _, path := range found {
		file, err := rehearsal.Load(path, a.workflowOptions())
		files, bad = append(files, file), append(bad, err)
	}
	if err := errors.Join(bad...); err != nil {
		return nil, invalid("%w", err)
	}
	return files, nil
}

func (a *app) test(ctx context.Context, paths []string, only string, verbose bool) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return invalid("--run: %w", err)
	}
	files, err := a.loadTests(paths)
	if err != nil {
		return err
	}
	a.watcher = proc.NewWatcher(nil) // for the steps that a case lets run
	settings, out, results := a.runnerSettings(), a.out, []rehearsal.Result{}
	if a.json {
		out.Writer = io.Discard
	}
	failed := func(result rehearsal.Result) bool { return !result.Passed }
	for _, file := range files {
		began, first := time.Now(), len(results)
		for _, c := range file.Cases {
			if !wanted.MatchString(c.Name) {
				continue
			}
			result, err := file.Run(ctx, c, settings)
			if err != nil {
				return lo.Ternary[error](ctx.Err() != nil, exitCode(exitCancelled), err)
			}
			result.Show(out, verbose)
			results = append(results, result)
		}
		if own := results[first:]; len(own) > 0 {
			out.Line("%s\t%s\t%.3fs\t%s", lo.Ternary(lo.SomeBy(own, failed), out.Bold("FAIL"), "ok  "), file.Path, time.Since(began).Seconds(), display.Count(len(own), "case"))
		}
	}
	if len(results) == 0 {
		return invalid("--run %s matches the name of no case", only)
	}
	if a.json {
		err = a.printJSON(results)
	}
	if count := lo.CountBy(results, failed); count > 0 {
		out.Line("FAIL: %d of %s", count, display.Count(len(results), "case"))
		return cmp.Or[error](err, exitCode(exitFailed))
	}
	return err
}

func (a *app) runsReplayCommand() *cobra.Command {
	var save bool
	command := &cobra.Command{
		Use:   "replay ID [--save [FILE]]",
		Short: "Play a run again with today's workflow file, and show what would differ",
		Long: `Play a run again with today's workflow file and the recorded replies and results, and show what
would differ. Nothing is run, sent or changed. Exit 0 if all is the same, else 1.

--save writes a test of what today's file does with that run: to FILE, else beside the workflow.`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 1 && !save {
				return invalid("replay takes one run; to write a test to %s, put --save before it", args[1])
			}
			if err := a.open(c.Context()); err != nil {
				return err
			}
			replay, err := rehearsal.NewReplay(c.Context(), a.runner, args[0], a.runnerSettings())
			if err != nil {
				return err
			}
			if save {
				err = replay.Save(c.Context(), lo.NthOrEmpty(args, 1))
			}
			if a.json {
				err = cmp.Or(err, a.printJSON(replay))
			} else if replay.Show(a.out); replay.Saved != "" {
				a.out.Line("Saved what it does now as %s. Known secrets and named credentials are masked; read it before you share it.", replay.Saved)
			}
			if err == nil && !replay.Same {
				return exitCode(exitFailed)
			}
			return err
		},
	}
	command.Flags().BoolVar(&save, "save", false, "also write it as a test case, overwriting nothing")
	return a.jsonFlag(command)
}

// dryRun shows what `batch run` would do. It does not even open the database.
func (a *app) dryRun(ctx context.Context, args []string, req runner.Request, flags runFlags) error {
	workflow, err := a.datasetWorkflow(args)
	if err != nil {
		return err
	}
	planner := a.planner()
	dry := rehearsal.DryRun{
		Triggers: lo.Map(workflow.Triggers, func(t workflows.Trigger, _ int) string { return scheduler.Describe(t) }),
		Next:     append([]time.Time{}, scheduler.Upcoming(workflow, time.Now(), 3)...), Warnings: workflows.Problems{},
	}
	if flags.dataset != "" {
		req.Trigger.Kind = runner.TriggerBatch
		if req.Inputs, dry.Rows, err = a.firstRow(ctx, workflow, req.Inputs, flags.datasetFlags); err != nil {
			return invalid("%w", err)
		}
	}
	if dry.Preview, err = planner.DryRun(ctx, workflow, req, a.foreground(flags.yolo, flags.ask, nil)); err != nil {
		return err
	}
	err = planner.Admit(workflow, req)
	if lacking, ok := errors.AsType[workflows.Problems](err); ok {
		dry.Warnings = lacking
	} else if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(dry)
	}
	dry.Show(a.out)
	return nil
}

// firstRow returns the inputs of a dataset's first row, and how many rows would run.
func (a *app) firstRow(ctx context.Context, workflow *workflows.Workflow, passed map[string]any, flags datasetFlags) (inputs map[string]any, rows *int, err error) {
	batch := runner.Batch{Workflow: workflow}
	source, err := a.openRows(ctx, &batch, flags)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	first, err := batch.Rows.Next()
	if errors.Is(err, io.EOF) {
		return nil, nil, errors.New("the dataset has no rows")
	} else if err = cmp.Or(err, first.Err); err != nil {
		return nil, nil, err
	}
	if inputs, err = runner.RowInputs(workflow, passed, first); err != nil {
		return nil, nil, err
	}
	return inputs, countRows(batch.Preview, flags.limit), nil
}

func countRows(rows *dataset.Reader, limit int) *int {
	if rows == nil {
		return nil
	}
	count := 0
	for ; limit == 0 || count < limit; count++ {
		if _, err := rows.Next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil
		}
	}
	return &count
}
