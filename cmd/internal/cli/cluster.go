package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermes/hermes/cmd/internal/display"
	"github.com/hermes/hermes/scheduler"
	"github.com/hermes/hermes/state"
)

func (a *app) stateCommand() *cobra.Command {
	return group("state", "Back up the database, or move it to PostgreSQL", a.backupCommand(), a.copyCommand())
}

// hostName names this machine to a cluster and to file and startup triggers.
func (a *app) hostName() string {
	name, _ := os.Hostname()
	return cmp.Or(a.getenv("HERMES_HOST"), name, "localhost")
}

func (a *app) workerCommand() *cobra.Command {
	var worker scheduler.Worker
	command := plainCommand("worker", "Execute runs from the queues of a PostgreSQL cluster", func(ctx context.Context) error { return a.runWorker(ctx, worker) })
	command.Flags().StringSliceVar(&worker.Queues, "queue", []string{state.DefaultQueue}, "the queue to take runs from; may be repeated")
	command.Flags().IntVar(&worker.Concurrency, "concurrency", 8, "runs at once from each queue")
	return command
}

func (a *app) runWorker(ctx context.Context, worker scheduler.Worker) error {
	if err := a.configure(); err != nil {
		return err
	}
	c := a.config()
	if c.StateURL == "" {
		return invalid("a worker needs a PostgreSQL database: set state.url in %s, or HERMES_STATE_URL. On one machine, `hermes gateway` executes the runs", c.ConfigFile())
	}
	if worker.Concurrency < 1 || worker.Concurrency > 10_000 || len(worker.Queues) == 0 {
		return invalid("--concurrency must be from 1 to 10000, and --queue must name a queue")
	}
	opts, closeService, err := a.openService(ctx, a.Stderr)
	if err != nil {
		return err
	}
	defer closeService()
	worker.Options = opts
	err = worker.Run(ctx, func() {
		a.log.Info("worker started", "host", a.hostName(), "pid", os.Getpid(), "queues", strings.Join(worker.Queues, ","), "concurrency", worker.Concurrency)
	})
	if err != nil {
		return invalid("the worker cannot start: %w", err)
	}
	a.log.Info("worker stopped")
	return nil
}

func (a *app) backupCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "backup FILE", Short: "Write the whole state to a new SQLite file, even while runs go on", Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			file := args[0]
			if _, err := os.Lstat(file); err == nil {
				return invalid("%s exists already, and a backup overwrites nothing: name a new file", file)
			}
			if _, err := os.Stat(filepath.Dir(file)); err != nil {
				return invalid("the backup's folder: %w", err)
			}
			if err := a.open(c.Context()); err != nil {
				return err
			}
			counts, err := a.store.Backup(c.Context(), file)
			if err != nil {
				return err
			}
			return a.reportCopy(counts, file, "To restore it, stop hermes, remove "+filepath.Join(a.config().RunnerDir(), "state.db*")+" and put the file there as state.db.")
		},
	})
}

func (a *app) copyCommand() *cobra.Command {
	var to string
	command := plainCommand("copy", "Copy the whole history to an empty PostgreSQL database, and verify it", func(ctx context.Context) error { return a.copyState(ctx, to) })
	command.Flags().StringVar(&to, "to", "", "the database's `URL`, as postgres://USER:PASSWORD@HOST/DATABASE")
	return a.jsonFlag(command)
}

func (a *app) copyState(ctx context.Context, to string) error {
	if to == "" {
		return invalid("say where to copy to: --to postgres://USER:PASSWORD@HOST/DATABASE")
	}
	if err := a.openCurrent(ctx); err != nil {
		return err
	}
	if to == a.config().StateURL {
		return invalid("state.url names that database already: unset it to copy this home's SQLite history there")
	}
	// What they did after the copy would be done again from it.
	up, err := a.gatewayUp(ctx)
	if err != nil {
		return err
	}
	open, err := a.store.OpenCounts(ctx)
	if err != nil {
		return err
	}
	if up || open[state.Running] > 0 {
		return invalid("a gateway or a run is still going, and the copy would miss what it does next: stop it first (`hermes gateway stop`)")
	}
	target, err := state.Open(ctx, state.Options{URL: to, Host: a.hostName()})
	if err != nil {
		return invalid("--to: %w", err)
	}
	defer target.Close()
	counts, err := a.store.CopyTo(ctx, target)
	if errors.Is(err, state.ErrNotEmpty) {
		return invalid("%w", err)
	} else if err != nil {
		return err
	}
	return a.reportCopy(counts, "PostgreSQL", "Now set state.url in "+a.config().ConfigFile()+" to that URL. The original is untouched.")
}

func (a *app) reportCopy(counts map[string]int, where, next string) error {
	if a.json {
		return a.printJSON(map[string]any{"rows": counts})
	}
	a.out.Line("%s Copied %s to %s, and verified every table.\n  %s", a.out.Sign(state.Succeeded), display.Count(counts["runs"], "run"), display.Safe(where), next)
	return nil
}
