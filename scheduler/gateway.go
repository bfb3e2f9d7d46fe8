// Package scheduler turns triggers into recorded runs, and keeps the gateway that executes them alive.
//
// Nothing that it holds in memory is needed after a crash: each firing is recorded in one transaction
// with the trigger's progress, and the queue is the table of runs.
package scheduler

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermes/hermes/state"
)

// Gateway fires the installed workflows' triggers and executes the queue.
type Gateway struct {
	*service
	catalog atomic.Pointer[catalog]
	started time.Time

	queued chan struct{} // there may be a run to start
}

// New returns a gateway that has not started.
func New(opts Options) *Gateway {
	g := &Gateway{service: newService(opts), queued: make(chan struct{}, 1)}
	if g.opts.Now == nil {
		g.opts.Now = time.Now
	}
	g.catalog.Store(&catalog{})
	return g
}

// now drops the monotonic reading, which stands still in a suspend and ignores a clock that is set.
func (g *Gateway) now() time.Time { return g.opts.Now().Round(0) }

// pollInterval is how soon the gateway notices what other processes have done.
const pollInterval = 200 * time.Millisecond

// Run keeps the gateway going until ctx ends, and then shuts it down in stages. Once the triggers are
// armed it calls ready, which may be nil.
func (g *Gateway) Run(ctx context.Context, ready func()) error {
	g.started = g.now()
	config := g.newConfigWatch()
	if err := g.runner.Recover(ctx); err != nil {
		return err
	}
	watch := g.newReloader()
	if err := watch.loadWorkflows(ctx); err != nil {
		return err
	}
	clock := &timetable{Gateway: g}
	if err := errors.Join(g.fireStartups(ctx), clock.tick(ctx)); err != nil {
		return err
	}
	work := g.executeQueue
	if g.store.Clustered() {
		// It works the default queue too, so that a cluster needs no worker to be whole.
		shift := state.Shift{Gateway: true, Queues: []string{state.DefaultQueue}, Concurrency: g.settings.Load().MaxRuns}
		var err error
		if work, err = g.join(ctx, shift); err != nil {
			return err
		}
	}
	if ready != nil {
		ready()
	}

	var duties sync.WaitGroup
	duties.Go(func() { clock.run(ctx) })
	duties.Go(func() { g.watchFiles(ctx) })
	duties.Go(func() { config.run(ctx) })
	duties.Go(func() { g.every(ctx, time.Second, "reloading workflows", watch.poll) })
	duties.Go(func() { g.every(ctx, time.Second, "checking for stale workflows", g.newStaleWatch().poll) })
	duties.Go(func() { g.every(ctx, pollInterval, "looking after runs and messages", g.upkeep) })
	duties.Go(func() {
		g.every(ctx, time.Hour, "pruning", func(ctx context.Context) error { return g.runner.Tidy(ctx, g.settings.Load().KeepHistory) })
	})
	work(ctx)
	duties.Wait()
	return nil
}

// Wake tells the gateway that a run was queued, sooner than it would notice.
func (g *Gateway) Wake() {
	select {
	case g.queued <- struct{}{}:
	default:
	}
}
