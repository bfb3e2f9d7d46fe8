package cli

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermes/hermes/agent/model"
	"github.com/hermes/hermes/hooks"
	"github.com/hermes/hermes/internal/textfile"
)

//go:embed starter
var starter embed.FS

func (a *app) initCommand() *cobra.Command {
	return plainCommand("init", "Write a config.yaml, a BOOT.md checklist and the workflow that runs it", a.initHome)
}

func (a *app) initHome(context.Context) error {
	if err := a.configure(); err != nil {
		return err
	}
	c := a.config()
	if err := os.MkdirAll(c.WorkflowsDir(), 0o700); err != nil {
		return err
	}
	paths := []string{c.ConfigFile(), filepath.Join(c.Home, "BOOT.md"), filepath.Join(c.WorkflowsDir(), "boot.yaml")}
	if hook := a.bootHook(); hook != "" {
		defer a.out.Line("The hook in %s runs BOOT.md already, so no workflow was written for it.", hook)
		paths = paths[:2]
	}
	for _, path := range paths {
		if err := writeStarter(path); errors.Is(err, fs.ErrExist) {
			a.out.Line("kept   %s", path)
		} else if err != nil {
			return err
		} else {
			a.out.Line("wrote  %s", path)
		}
	}
	a.out.Line("\nNext:")
	if _, err := model.NewRegistry(c.Model).Open("", ""); err != nil {
		a.out.Line("  Put a key such as OPENAI_API_KEY=... in %s, or set `model` in config.yaml.", c.EnvFile())
	}
	if len(paths) > 2 {
		a.out.Line("  hermes batch run boot    tries the checklist now")
	}
	a.out.Line("  hermes gateway start     runs it at each start, and every schedule in %s", c.WorkflowsDir())
	return nil
}

func writeStarter(path string) error {
	text, err := starter.ReadFile("starter/" + filepath.Base(path))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// bootHook returns the folder of a start-up hook that runs BOOT.md, or "". With a workflow too, it would run twice.
func (a *app) bootHook() string {
	set, _ := hooks.Load(hooks.Options{Dir: a.config().HooksDir(), Gateway: true}) // a broken one runs nothing
	for _, hook := range set.Hooks() {
		if !slices.Contains(hook.Events, hooks.GatewayStartup) && !slices.Contains(hook.Events, "gateway:*") {
			continue
		}
		if text, _ := textfile.Read(hook.Handler); hook.Name == "boot-md" || strings.Contains(text, "BOOT.md") {
			return hook.Dir
		}
	}
	return ""
}
