// Hermes runs declarative workflows of agent, shell and HTTP steps with nobody watching.
package main

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/hermes/hermes/cmd/internal/cli"
)

// version is set by the Makefile.
var version string

// exit is replaced in a build that writes profiles.
var exit = os.Exit

func main() {
	if version == "" {
		build, _ := debug.ReadBuildInfo() // a module always has it
		version = strings.TrimPrefix(build.Main.Version, "v")
	}
	program := cli.Program{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(), Version: version}
	exit(program.Run(os.Args[1:]))
}
