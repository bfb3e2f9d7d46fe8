package scheduler

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermes/hermes/internal/retry"
	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

// Options are what a gateway or a worker keeps for life.
type Options struct {
	Store    *state.Store
	Runner   *runner.Runner
	Log      *slog.Logger     // may be nil
	Host     string           // this machine's name: file and startup triggers belong to it
	Now      func() time.Time // the wall clock; time.Now if nil
	Settings Settings

	// Reconfigure is called when one of ConfigFiles has changed. After an error the old settings stay.
	Reconfigure func() (Settings, error)
	ConfigFiles []string
}

// Settings are the options that may change while it runs. A worker uses only Grace.
type Settings struct {
	Workflows   workflows.Options
	MaxRuns     int           // at once; at least 1
	KeepHistory time.Duration // zero keeps all
	Grace       time.Duration // for runs in progress at a shutdown
}

// service is what a gateway and a worker have in common.
type service struct {
	opts     Options
	store    *state.Store
	runner   *runner.Runner
	log      *slog.Logger
	settings atomic.Pointer[Settings]
	faults   sync.Map // what is failing, to its last error
}

func newService(opts Options) *service {
	s := &service{opts: opts, store: opts.Store, runner: opts.Runner, log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler))}
	s.settings.Store(&opts.Settings)
	return s
}

func (s *service) upkeep(ctx context.Context) error {
	return errors.Join(s.runner.Recover(ctx), s.store.ExpireApprovals(ctx), s.runner.Deliver(ctx))
}

func (s *service) every(ctx context.Context, interval time.Duration, duty string, do func(context.Context) error) {
	for ctx.Err() == nil {
		s.note(ctx, duty, do(ctx))
		_ = retry.Sleep(ctx, interval) // the loop looks at ctx
	}
}

// note logs when a duty starts to fail, fails in a new way, or works again. The duty itself keeps trying.
func (s *service) note(ctx context.Context, duty string, err error) {
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		if _, failed := s.faults.LoadAndDelete(duty); failed {
			s.log.Info(duty + " works again")
		}
	} else if last, _ := s.faults.Swap(duty, err.Error()); last != err.Error() {
		s.log.Error(duty+" failed", "reason", err)
	}
}

// configWatch reads the configuration again when its files change.
type configWatch struct {
	*service
	read uint64        // their fingerprint when it last did
	news *runner.Alert // not recorded yet
}

func (s *service) newConfigWatch() *configWatch {
	w := &configWatch{service: s}
	// That this process has started may itself be the end of a fault that its predecessor told of.
	w.read, w.news = w.fingerprint(), w.alert(nil)
	return w
}

func (w *configWatch) fingerprint() uint64 { return fingerprint(w.opts.ConfigFiles...) }

func (w *configWatch) run(ctx context.Context) {
	w.every(ctx, time.Second, "reloading the configuration", w.poll)
}

func (w *configWatch) poll(ctx context.Context) error {
	if now := w.fingerprint(); now != w.read && steady(ctx, now, w.fingerprint) {
		w.read = now
		w.reconfigure()
	}
	if w.news == nil {
		return nil
	}
	_, err := w.runner.Alert(ctx, *w.news)
	if err == nil {
		w.news = nil
	}
	return err
}

func (w *configWatch) reconfigure() {
	settings, err := w.opts.Reconfigure()
	if w.news = w.alert(err); err != nil {
		w.log.Error("the configuration does not load; the last good one stays in use", "reason", err)
		return
	}
	w.settings.Store(&settings)
	w.log.Info("configuration reloaded")
}

func (w *configWatch) alert(problem error) *runner.Alert {
	alert := &runner.Alert{Subject: "the configuration on " + w.opts.Host, Title: "The configuration loads again on " + w.opts.Host}
	if problem != nil {
		alert.Fault, alert.Cause = problem.Error(), problem.Error()
		alert.Title, alert.Next = "The configuration does not load on "+w.opts.Host, "The last good one stays in use. Check it with `hermes doctor`."
	}
	return alert
}
