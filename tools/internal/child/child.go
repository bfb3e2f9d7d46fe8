// Package child runs a program to its end and collects a bounded amount of its output.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/hermes/hermes/internal/proc"
)

// MaxOutput is the most that is kept of each output stream.
const MaxOutput = 32 << 20

// ErrTooMuchOutput is why a program that wrote more than [MaxOutput] was stopped.
var ErrTooMuchOutput = errors.New("the command wrote more than 32 MiB of output and was stopped; send it to a file")

// Output is what a program wrote and how it ended. Death by a signal is 128 plus its number, as in a shell.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
}

var bashPath = sync.OnceValues(func() (string, error) { return exec.LookPath("bash") })

// Bash returns a command that runs script in dir and reads no start-up file.
func Bash(script, dir string, env []string, flags ...string) (*exec.Cmd, error) {
	path, err := bashPath()
	if err != nil {
		return nil, fmt.Errorf("commands need bash: %w", err)
	}
	if dir != "" { // or the failure would be blamed on bash
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the working folder %s does not exist", dir)
		}
	}
	args := slices.Concat([]string{"bash", "--norc"}, flags, []string{"-c", "--", script})
	env = append([]string{"SHELL=" + path}, env...) // with none at all, bash would ask the user database each time
	return &exec.Cmd{Path: path, Args: args, Dir: dir, Env: env}, nil
}

// Environ returns base with each layer laid over it, less the variable that makes bash read a start-up file.
// It is never nil, which to os/exec would mean our own environment.
func Environ(base []string, layers ...map[string]string) []string {
	env := append(make([]string, 0, len(base)+8), base...)
	for _, layer := range layers {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			env = append(env, name+"="+layer[name]) // os/exec keeps the last of a name
		}
	}
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "BASH_ENV=") })
}

// Run starts cmd by calling start, and waits for its whole group. A non-zero exit is no error.
// When ctx ends, it returns the output so far and the context's cause.
func Run(ctx context.Context, cmd *exec.Cmd, start func(*exec.Cmd) (*proc.Group, error)) (Output, error) {
	if ctx.Err() != nil {
		return Output{}, context.Cause(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &capture{full: stop}, &capture{full: stop}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	group, err := start(cmd)
	if errors.Is(err, syscall.E2BIG) {
		return Output{}, fmt.Errorf("the command or one of its variables is too long; pass large values by stdin or a file: %w", err)
	} else if err != nil {
		return Output{}, err
	}
	err = group.Wait(ctx)
	out := Output{Stdout: stdout.text.String(), Stderr: stderr.text.String(), ExitCode: exitCode(cmd.ProcessState)}
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return out, err
}

func exitCode(state *os.ProcessState) int {
	if state != nil {
		if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal())
		}
	}
	return state.ExitCode()
}

// capture keeps a stream up to the limit.
type capture struct {
	text strings.Builder
	full context.CancelCauseFunc
}

func (c *capture) Write(p []byte) (int, error) {
	room := MaxOutput - c.text.Len()
	c.text.Write(p[:min(len(p), room)])
	if len(p) > room {
		c.full(ErrTooMuchOutput)
		return room, ErrTooMuchOutput
	}
	return len(p), nil
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// ReadFrom spares each command the two buffers that io.Copy would allocate.
func (c *capture) ReadFrom(r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c}, struct{ io.Reader }{r}, buffer[:])
}
