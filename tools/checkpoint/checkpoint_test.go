package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/hermes/hermes/tools/internal/realpath"
)

type fatal interface {
	Helper()
	Fatalf(string, ...any)
}

type fixture struct {
	*Store
	t   fatal
	dir string
}

func setUp(t *testing.T, opts Options, script string) fixture {
	f := fixture{Open(filepath.Join(t.TempDir(), "store"), opts), t, realpath.Resolve(t.TempDir())}
	t.Cleanup(func() { f.sh("chmod -R u+w .") })
	f.sh(script)
	return f
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f fixture) sh(script string) {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f fixture) save(run, name string) string {
	f.t.Helper()
	warning, err := f.Save(run, "before "+name, []string{filepath.Join(f.dir, name)})
	f.check(err)
	return warning
}

func (f fixture) restore(run string) Restored {
	f.t.Helper()
	done, err := f.Restore(run)
	f.check(err)
	return done
}

// state describes the folder without the help of the code under test.
func (f fixture) state() map[string]string {
	state := map[string]string{}
	f.check(filepath.Walk(f.dir, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.Readlink(path)
		if err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		if err == nil {
			state[strings.TrimPrefix(path, f.dir)] = info.Mode().String() + " " + content
		}
		return err
	}))
	return state
}

func (f fixture) is(want map[string]string) {
	f.t.Helper()
	if diff := cmp.Diff(want, f.state()); diff != "" {
		f.t.Fatalf("the files differ (-want +got):\n%s", diff)
	}
}

func TestRestoreAndUndo(t *testing.T) {
	f := setUp(t, Options{}, `printf 'a\r\n\0\377' >bytes; chmod 751 bytes; echo one >text; echo t >target; ln -s target link
		mkdir -p tree/empty tree/locked; echo x >tree/locked/x; chmod 555 tree/locked; ln -s ../nowhere tree/dangling
		echo odd >"tree/$(printf 'new\nline %%')"; echo f >swapped; mkdir kept`)
	_ = os.WriteFile(f.dir+"/tree/latin\xe9", nil, 0o600) // some file systems take only UTF-8
	before := f.state()
	for _, step := range [][2]string{
		{"bytes", "echo new >bytes; chmod 600 bytes"}, {"text", "echo two >text"}, {"text", "echo three >text"},
		{"link", "echo through >link"}, {"tree/locked/x", "echo y >tree/locked/x"}, {"tree", "chmod -R u+w tree; rm -r tree"},
		{"new/deep/file", "mkdir -p new/deep; echo n >new/deep/file"}, {"swapped", "rm swapped; mkdir swapped; echo in >swapped/in"},
		{"kept", "mkdir kept/ro; echo z >kept/ro/z; chmod 555 kept/ro"},
	} {
		f.save("run", step[0])
		f.sh(step[1])
	}
	after := f.state()

	var diff strings.Builder
	f.check(f.Diff("run", &diff))
	for _, want := range []string{"-one\n+three\n", "/tree: deleted folder", "/new/deep/file: new file", "/swapped: was a file, now a folder", "mode was -rwxr-x--x"} {
		if !strings.Contains(diff.String(), want) {
			t.Errorf("the diff lacks %q:\n%s", want, &diff)
		}
	}
	if list, err := f.List("run"); err != nil || len(list) != 8 || list[0].Reason != "before bytes" || list[0].Bytes != 5 {
		t.Errorf("list: %+v, %v", list, err)
	}

	done := f.restore("run")
	f.is(before)
	if again := f.restore("run"); len(again.Changed) > 0 || again.Undo != "" {
		t.Errorf("a second restore did something: %+v", again)
	}
	f.restore(done.Undo)
	f.is(after)
}

func TestAnyHistoryIsRestored(t *testing.T) {
	base := t.TempDir()
	names := rapid.SampledFrom([]string{"a", "b", "a/a", "a/b", "a/a/a", "b/a"})
	rapid.Check(t, func(t *rapid.T) {
		top, _ := os.MkdirTemp(base, "")
		f := fixture{Open(top+"/store", Options{}), t, realpath.Resolve(top + "/files")}
		f.check(os.Mkdir(f.dir, 0o700))
		change := func(saving bool) {
			for i := range rapid.IntRange(0, 5).Draw(t, "changes") {
				name := names.Draw(t, "name")
				path := filepath.Join(f.dir, name)
				if parent, err := os.Lstat(filepath.Dir(path)); err != nil || !parent.IsDir() {
					continue
				}
				if saving {
					f.save("run", name)
				}
				f.check(os.RemoveAll(path))
				switch rapid.IntRange(0, 3).Draw(t, "kind") {
				case 0:
					f.check(os.Mkdir(path, 0o750))
				case 1:
					f.check(os.WriteFile(path, fmt.Append(nil, i, saving), 0o640))
				case 2:
					f.check(os.Symlink("elsewhere", path))
				}
			}
		}
		change(false)
		before := f.state()
		change(true)
		after := f.state()
		done, err := f.Restore("run")
		if !errors.Is(err, ErrNone) {
			f.check(err)
		}
		f.is(before)
		if done.Undo != "" {
			f.restore(done.Undo)
		}
		f.is(after)
	})
}

func TestAPlantedLinkDoesNotRedirectARestore(t *testing.T) {
	f := setUp(t, Options{}, "mkdir -p work/sub outside; echo mine | tee work/sub/x work/y; echo theirs | tee outside/x outside/y outside/z")
	f.save("run", "work/sub/x")
	f.save("run", "work/y")
	f.sh("rm -r work/sub work/y; ln -s ../outside work/sub; ln -s ../outside/y work/y; ln -s ../outside work/lure")
	_, err := f.SaveWithin("run", "", []string{f.dir + "/work/lure"}, []string{f.dir + "/work"})
	f.check(err)
	f.sh("echo later >outside/z")
	if _, err := f.Restore("run"); err == nil || !strings.Contains(err.Error(), "work/sub/x") {
		t.Errorf("the path behind a link is not reported: %v", err)
	}
	f.sh(`test "$(cat outside/x outside/y outside/z work/y | xargs)" = "theirs theirs later mine"; test ! -L work/y`)
}

func TestARepositoryComesBackOnlyWhenItIsGone(t *testing.T) {
	f := setUp(t, Options{}, "mkdir -p live/.git gone/.git; echo old | tee live/.git/HEAD gone/.git/HEAD live/file")
	f.save("run", ".")
	f.sh("rm -r gone; echo new | tee live/.git/HEAD live/.git/commit live/file")
	f.restore("run")
	f.sh(`test "$(cat live/.git/HEAD live/.git/commit live/file gone/.git/HEAD | xargs)" = "new new old old"`)
}

func TestWhatIsNotSavedIsLeftAlone(t *testing.T) {
	f := setUp(t, Options{MaxFileBytes: 100}, "seq 1000 >big; echo old >small; mkfifo pipe; mkdir -p .ssh .hermes/runner; echo old | tee .ssh/id .hermes/runner/state.db")
	f.opts.Home, f.opts.HermesHome = f.dir, f.dir+"/.hermes"
	if warning := f.save("run", "."); !strings.Contains(warning, "/big (") || strings.Contains(warning, "pipe") {
		t.Errorf("warning: %q", warning)
	}
	f.sh("echo new | tee big .ssh/id .hermes/runner/state.db; seq 1000 >small")
	done := f.restore("run")
	f.sh(`test "$(cat big .ssh/id .hermes/runner/state.db small | xargs)" = "new new new old"; test -p pipe`)
	f.restore(done.Undo)
	f.sh("seq 1000 | cmp - small; grep new big")
}

func TestDamagedContentIsNotRestored(t *testing.T) {
	f := setUp(t, Options{}, "echo old >file")
	f.save("run", "file")
	f.sh("echo new >file; echo bad | tee " + f.Store.dir + "/objects/*")
	if _, err := f.Restore("run"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
	f.sh("grep new file")
}

func TestTheStoreIsBoundedWithManyWriters(t *testing.T) {
	const limit = 400 << 10
	f := setUp(t, Options{MaxBytes: limit}, "")
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() { // a Store of its own shares only the file lock, as another process would
			path := fmt.Sprint(f.dir, "/", i)
			_ = os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintf("%4d", i), 16<<10)), 0o600)
			if warning, err := Open(f.Store.dir, f.opts).Save(fmt.Sprint("run/", i), "", []string{path}); warning != "" || err != nil {
				t.Error(warning, err)
			}
		})
	}
	wg.Wait()
	list, err := f.List("")
	objects, _ := os.ReadDir(filepath.Join(f.Store.dir, objectsDir))
	if err != nil || len(list) < 2 || len(objects) != len(list) || len(objects)*64<<10 > limit {
		t.Fatalf("%d runs and %d objects are kept: %v", len(list), len(objects), err)
	}
	f.sh("rm ./*")
	for _, c := range list {
		f.restore(c.Run)
		f.sh("test -s " + c.Paths[0])
	}
}

func TestPruneDropsOldRuns(t *testing.T) {
	f := setUp(t, Options{}, "echo a >a; echo b >b")
	f.save("old", "a")
	f.save("new", "b")
	f.check(os.Chtimes(f.manifestPath("old"), time.Time{}, time.Now().AddDate(0, 0, -8)))
	f.check(f.prune(""))
	objects, _ := os.ReadDir(filepath.Join(f.Store.dir, objectsDir))
	if _, err := f.Restore("old"); !errors.Is(err, ErrNone) || len(objects) != 1 {
		t.Errorf("got %v and %d objects", err, len(objects))
	}
}
