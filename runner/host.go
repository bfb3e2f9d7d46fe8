package runner

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

// In a cluster a run may go on where the files of its finished steps are not. So the folders that only this
// host has are listed before the first command or agent, and again after each command and tool call. Any
// difference ties the run to the host, even one that another run made. Files outside them are not seen.

// listingLimit is the most files that are compared. A larger folder counts as changed.
const listingLimit = 5000

// localFolders is what a run's unshared workdirs and scratch folder held before it could change them.
type localFolders struct {
	mu      sync.Mutex
	before  map[string]uint64
	changed bool
}

func (t *task) mayLeaveFiles() bool {
	switch t.step.Action.(type) {
	case *workflows.Run, *workflows.Agent:
		return t.store.Clustered()
	}
	return false
}

// watchFolders is called before a task acts.
func (t *task) watchFolders() {
	if !t.mayLeaveFiles() {
		return
	}
	_ = os.MkdirAll(t.scope.Workdir, 0o755) // the workflow's own folder may be on another host; a command reports the fault
	local := &t.local
	local.mu.Lock()
	defer local.mu.Unlock()
	if local.before == nil {
		local.before = map[string]uint64{}
	}
	for _, folder := range []string{t.scope.Workdir, t.settings.scratch(t.run.ID)} {
		if _, known := local.before[folder]; !known && !local.changed && !t.settings.shared(folder) {
			local.before[folder], _ = listing(folder)
		}
	}
}

// noteFiles is called before the end of a task or a tool call is journalled, so that both are recorded together.
func (t *task) noteFiles() {
	if !t.mayLeaveFiles() {
		return
	}
	local := &t.local
	local.mu.Lock()
	defer local.mu.Unlock()
	for folder, before := range local.before {
		if now, whole := listing(folder); now != before || !whole {
			t.journal.LeftFiles(folder)
			local.before, local.changed = nil, true
			return
		}
	}
}

// stranded returns the end of a run whose finished steps left their files on another host.
func (x *execution) stranded(ctx context.Context) (verdict, bool) {
	host, folder := x.journal.FilesElsewhere()
	if host == "" || ctx.Err() != nil { // one that is being cancelled only tidies up
		return verdict{}, false
	}
	return verdict{status: state.Interrupted, halts: true, reason: fmt.Sprintf(
		"its finished steps left files in %s on %s, which is not in state.shared_workdirs; go on with `hermes runs resume %s` on that host, or on any if the files are not needed",
		folder, host, x.run.ID)}, true
}

// firingTime shows when a run fired in the given zone, unless the process that recorded it saw another offset:
// a worker's zone need not be its gateway's.
func firingTime(recorded time.Time, zone *time.Location) time.Time {
	_, offset := recorded.Zone()
	if _, here := recorded.In(zone).Zone(); here != offset {
		return recorded
	}
	return recorded.In(zone)
}

func (s *settings) shared(folder string) bool {
	return slices.ContainsFunc(s.SharedWorkdirs, func(shared string) bool {
		within, err := filepath.Rel(shared, folder)
		return err == nil && filepath.IsLocal(within)
	})
}

// listing returns a hash of the names beneath a folder, with the size and time of each file, and whether that was all of them.
func listing(folder string) (sum uint64, whole bool) {
	hash, count := fnv.New64a(), 0
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error { // what cannot be read is left out
		if err != nil || name == "." {
			return nil
		}
		if count++; count > listingLimit {
			return fs.SkipAll
		}
		fmt.Fprintln(hash, name)
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return hash.Sum64(), count <= listingLimit
}
