package scheduler

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hermes/hermes/state"
)

// Worker executes runs from the queues of a cluster. It fires no triggers.
type Worker struct {
	Options     // whose store is in PostgreSQL
	Queues      []string
	Concurrency int // in each queue
}

// Run keeps the worker going until ctx ends, and then shuts it down in stages. Once it takes runs
// it calls ready, which may be nil.
func (w Worker) Run(ctx context.Context, ready func()) error {
	s := newService(w.Options)
	config := s.newConfigWatch()
	work, err := s.join(ctx, state.Shift{Queues: w.Queues, Concurrency: w.Concurrency})
	if err != nil {
		return err
	}
	if ready != nil {
		ready()
	}
	var duties sync.WaitGroup
	duties.Go(func() { config.run(ctx) })
	duties.Go(func() { s.every(ctx, time.Second, "looking after runs and messages", s.upkeep) })
	duties.Go(func() {
		s.every(ctx, time.Hour, "tidying", func(ctx context.Context) error { return w.Runner.Tidy(ctx, 0) })
	})
	work(ctx)
	duties.Wait()
	return nil
}

// join starts taking runs from a cluster's queues. The result keeps at it until its context ends,
// and then winds down those in progress.
func (s *service) join(ctx context.Context, shift state.Shift) (work func(context.Context), err error) {
	runs, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	shift.Log, shift.Execute = s.log, func(id string) error { return s.execute(runs, id) }
	leave, err := s.store.Join(ctx, shift)
	if err != nil {
		abort(nil)
		return nil, err
	}
	return func(ctx context.Context) {
		defer abort(nil)
		var duties sync.WaitGroup
		duties.Go(func() { s.every(ctx, 2*time.Second, "checking the queues", s.store.Requeue) })
		if shift.Gateway {
			duties.Go(func() { s.every(ctx, 5*time.Second, "finding a worker", s.findWorkers) })
		}
		<-ctx.Done()
		defer s.windDown(abort)()
		leave()
		duties.Wait()
	}, nil
}

// findWorkers fails while runs wait in a queue that nobody works, so that the log says so.
func (s *service) findWorkers(ctx context.Context) error {
	complaints, err := s.store.Unserved(ctx)
	if len(complaints) > 0 {
		return errors.New(strings.Join(complaints, "; "))
	}
	return err
}
