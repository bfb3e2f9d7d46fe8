package scheduler

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

// catalog is the installed workflows as last read, in outline. It is replaced, never changed.
type catalog struct {
	workflows []*workflows.Workflow
	broken    map[string]error // by path
}

// Workflows returns the installed workflows, and the files that do not load by path. Change neither.
// They are outlines: see [workflows.LoadOutlines].
func (g *Gateway) Workflows() ([]*workflows.Workflow, map[string]error) {
	c := g.catalog.Load()
	return c.workflows, c.broken
}

// source tells whose file a schedule came from, so that a gateway forgets only its own.
func source(host, path string) string { return host + ":" + path }

// reloader keeps the catalog up to date.
type reloader struct {
	*Gateway
	under    *Settings                      // with which the workflows were last read
	files    uint64                         // their fingerprint then
	named    []string                       // the other files that they read or looked for
	lastGood map[string]*workflows.Workflow // by path, for those now broken: it knows where their alerts go
}

func (g *Gateway) newReloader() *reloader {
	return &reloader{Gateway: g, lastGood: map[string]*workflows.Workflow{}}
}

// fingerprint covers all that may be a workflow, and the files that workflows name. It reads none of them.
func (r *reloader) fingerprint() uint64 {
	sum, root := fingerprint(r.named...), r.settings.Load().Workflows.Installed
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error { // loading reports what cannot be read
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case slices.Contains([]string{".yaml", ".yml", ".md", ".markdown"}, strings.ToLower(filepath.Ext(name))):
			sum += fingerprint(filepath.Join(root, name))
		}
		return nil
	})
	return sum
}

func (r *reloader) poll(ctx context.Context) error {
	files := r.fingerprint()
	if files == r.files && r.under == r.settings.Load() && !r.mended() || !steady(ctx, files, r.fingerprint) {
		return nil
	}
	return r.loadWorkflows(ctx)
}

// mended reports whether a broken workflow loads now, as when the file that it lacked has come.
func (r *reloader) mended() bool {
	c := r.catalog.Load()
	names := map[string]int{}
	for path := range c.broken {
		if workflow, err := workflows.Load(path, r.settings.Load().Workflows); err == nil {
			names[workflow.Name]++
		}
	}
	return slices.Contains(slices.Collect(maps.Values(names)), 1) // two of one name load, but only alone
}

func (r *reloader) loadWorkflows(ctx context.Context) error {
	settings, before, old := r.settings.Load(), r.fingerprint(), r.catalog.Load()
	loaded, broken, err := workflows.LoadOutlines(settings.Workflows)
	if err != nil {
		return err
	}
	r.catalog.Store(&catalog{loaded, broken})
	// If this differs, a file changed meanwhile or more are now referred to: one more reading settles both.
	r.under, r.files, r.named = settings, before, namedFiles(loaded)
	for _, workflow := range old.workflows {
		if broken[workflow.Path] != nil {
			r.lastGood[workflow.Path] = workflow
		}
	}
	maps.DeleteFunc(r.lastGood, func(path string, _ *workflows.Workflow) bool { return broken[path] == nil && old.broken[path] == nil })
	if !sameWorkflows(old, loaded, broken) {
		r.log.Info("workflows loaded", "workflows", len(loaded), "broken", len(broken))
	}
	defer debug.FreeOSMemory() // parsing takes far more memory than what it leaves
	if err = errors.Join(r.reportBroken(ctx, old, broken), r.forgetRemoved(ctx, loaded, broken)); err != nil {
		r.under = nil // so that the next poll tries again
	}
	return err
}

func namedFiles(loaded []*workflows.Workflow) (paths []string) {
	for _, workflow := range loaded {
		paths = append(paths, slices.DeleteFunc(workflow.Files(), func(path string) bool { return path == workflow.Path })...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func sameWorkflows(old *catalog, loaded []*workflows.Workflow, broken map[string]error) bool {
	return old.broken != nil && len(old.broken) == len(broken) &&
		slices.EqualFunc(old.workflows, loaded, func(a, b *workflows.Workflow) bool { return slices.Equal(a.Snapshot(), b.Snapshot()) })
}

// reportBroken tells once of each file that stops loading, and once when it is mended.
func (r *reloader) reportBroken(ctx context.Context, old *catalog, broken map[string]error) error {
	prefix := "the file " + source(r.opts.Host, "")
	told, err := r.store.Faults(ctx)
	if err != nil {
		return err
	}
	for subject := range told {
		if path, ours := strings.CutPrefix(subject, prefix); ours && broken[path] == nil {
			alert := runner.Alert{Workflow: r.lastGood[path], Subject: subject, Title: filepath.Base(path) + " is no longer broken"}
			if _, err := r.runner.Alert(ctx, alert); err != nil {
				return err
			}
		}
	}
	for path, problem := range broken {
		if known := old.broken[path]; known == nil || known.Error() != problem.Error() {
			r.log.Error("a workflow does not load, and will not run", "file", path, "reason", problem)
		}
		_, err := r.runner.Alert(ctx, runner.Alert{
			Workflow: r.lastGood[path], Subject: prefix + path, Fault: problem.Error(), Cause: problem.Error(),
			Title: filepath.Base(path) + " does not load, and will not run", Next: "Mend it, and check it with `hermes validate " + path + "`.",
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetRemoved drops the cursors of schedules that are gone, so that they have no backlog if they return.
// A broken file keeps its cursors: the slots that it misses are accounted for when it is mended.
func (g *Gateway) forgetRemoved(ctx context.Context, loaded []*workflows.Workflow, broken map[string]error) error {
	cursors, err := g.store.Cursors(ctx)
	if err != nil {
		return err
	}
	scheduled := map[string]bool{}
	for _, workflow := range loaded {
		scheduled[workflow.Key()] = len(schedules(workflow)) > 0
	}
	for _, cursor := range cursors {
		if path, ours := strings.CutPrefix(cursor.Source, source(g.opts.Host, "")); ours && !scheduled[cursor.Workflow] && broken[path] == nil {
			if err := g.store.Fire(ctx, cursor.Workflow, func(f *state.Firings) error { return f.SetCursors(nil) }); err != nil {
				return err
			}
		}
	}
	return nil
}
