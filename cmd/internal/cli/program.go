// Package cli is the hermes command: its commands, and the wiring of the rooms behind them.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hermes/hermes/cmd/internal/display"
	"github.com/hermes/hermes/internal/suggest"
	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

// Program is the command with all that it takes from its process.
type Program struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
	Version        string
}

// The exit codes.
const (
	exitFailed      = 1
	exitInvalid     = 2
	exitBlocked     = 3
	exitUndelivered = 4
	exitCancelled   = 130
)

// exitCode ends a command that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit ", int(c)) }

// exitFor returns the error that gives a run's status its exit code.
func exitFor(status state.Status) error {
	switch status {
	case state.Succeeded, state.Skipped:
		return nil
	case state.Blocked:
		return exitCode(exitBlocked)
	case state.Undelivered:
		return exitCode(exitUndelivered)
	case state.Cancelled:
		return exitCode(exitCancelled)
	}
	return exitCode(exitFailed)
}

// invalid is the error for bad usage, input or configuration: nothing ran.
func invalid(format string, args ...any) error {
	return &runner.InvalidError{Err: fmt.Errorf(format, args...)}
}

// Run carries out a command line and returns its exit code.
func (p Program) Run(args []string) int {
	a := &app{Program: p}
	a.out, a.err = display.NewScreen(p.Stdout, a.getenv), display.NewScreen(p.Stderr, a.getenv)
	a.messages = p.Stdout
	ctx, stop := a.untilSignal()
	defer stop()
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	command, err := root.ExecuteContextC(ctx)
	a.close()
	if err != nil && !understood {
		a.err.Line("hermes: %v\nSee `%s --help`.", err, command.CommandPath())
		return exitInvalid
	}
	return a.explain(err)
}

func (a *app) explain(err error) int {
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if _, located := errors.AsType[workflows.Problems](err); located {
		a.err.Line("%s", display.Safe(err.Error()))
		return exitInvalid
	}
	a.err.Line("hermes: %s", display.Safe(err.Error()))
	if _, isInvalid := errors.AsType[*runner.InvalidError](err); isInvalid || errors.Is(err, state.ErrNotFound) {
		return exitInvalid
	}
	return exitFailed
}

// untilSignal returns a context that the first signal ends. A second ends the process, which is as safe as a crash.
func (a *app) untilSignal() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		if _, open := <-signals; open {
			cancel()
		}
		if _, open := <-signals; open {
			os.Exit(exitCancelled)
		}
	}()
	return ctx, func() { signal.Stop(signals); close(signals); cancel() }
}

func (a *app) getenv(name string) string {
	for _, variable := range slices.Backward(a.Environ) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "hermes",
		Short:         "Run workflows of agent, shell and HTTP steps with nobody watching",
		Long:          "hermes runs workflows of agent, shell and HTTP steps with nobody watching.\n\nStart with `hermes init`. WORKFLOW is a file, or the name of an installed workflow.",
		Version:       a.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Write and run workflows",
		a.initCommand(),
		a.validateCommand(),
		group("batch", "Run a workflow now, once or for each row of a dataset", a.batchRunCommand()),
		a.runCommand(),
		a.chatCommand(),
		a.testCommand(),
		a.schemaCommand(),
	)
	section("Leave them alone",
		a.gatewayCommand(),
		a.cronCommand(),
		a.approvalsCommand(),
		a.workerCommand(),
		a.stateCommand(),
	)
	section("See what happened",
		a.runsCommand(),
		a.whyCommand(),
		a.dashboardCommand(),
		a.logsCommand(),
		a.checkpointsCommand(),
	)
	section("Set up and check",
		a.doctorCommand(),
		a.modelCommand(),
		a.toolsCommand(),
		a.skillsCommand(),
		a.pairingCommand(),
		group("guard", "Ask the guard about a command", a.guardCheckCommand()),
		a.sendCommand(),
	)
	a.chatByDefault(root)
	return root
}

// group is a command that only holds others. Unlike cobra's own, it refuses an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: onlySubcommands, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	parent.AddCommand(commands...)
	return parent
}

// onlySubcommands refuses a word that names none of a command's own.
func onlySubcommands(c *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range c.Commands() {
		names = append(names, command.Name())
	}
	hint := "it has " + strings.Join(names, ", ")
	if nearest, found := suggest.Nearest(args[0], names); found {
		hint = "did you mean " + nearest + "?"
	}
	return fmt.Errorf("unknown command %q for %q: %s", args[0], c.CommandPath(), hint)
}

// jsonFlag gives a command --json.
func (a *app) jsonFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return command
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
