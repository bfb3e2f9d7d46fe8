package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/hermes/hermes/internal/retry"
	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/state"
)

// executeQueue starts queued runs as places come free, until ctx ends. Then it winds down those in progress.
func (g *Gateway) executeQueue(ctx context.Context) {
	runs, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	going, ended := map[string]bool{}, make(chan string)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for ctx.Err() == nil {
		if limit := g.settings.Load().MaxRuns; len(going) < limit {
			// Those just started may not be claimed yet, and are listed again.
			ready, err := g.store.Ready(ctx, limit)
			g.note(ctx, "reading the queue", err)
			for _, id := range ready {
				if !going[id] && len(going) < limit {
					going[id] = true
					go func() { _ = g.execute(runs, id); ended <- id }()
				}
			}
		}
		select {
		case id := <-ended:
			delete(going, id)
		case <-g.queued:
		case <-poll.C:
		case <-ctx.Done():
		}
		for more := true; more; { // one look at the queue serves all that ended meanwhile
			select {
			case id := <-ended:
				delete(going, id)
			default:
				more = false
			}
		}
	}
	if len(going) > 0 {
		g.log.Info("waiting for runs in progress", "runs", len(going), "grace", g.settings.Load().Grace)
	}
	defer g.windDown(abort)()
	for range going {
		<-ended
	}
}

// windDown gives runs two thirds of the grace to end, then lets them start nothing new, and at last cuts
// them off. Whatever is left is resumed at the next start. The result calls it all off.
func (s *service) windDown(abort context.CancelCauseFunc) (stop func()) {
	grace := s.settings.Load().Grace
	drain := time.AfterFunc(grace*2/3, s.runner.Drain)
	cut := time.AfterFunc(grace, func() { abort(runner.ErrShutdown) })
	return func() { drain.Stop(); cut.Stop() }
}

// execute logs any fault, and returns why this process did not take the run as far as it can go.
func (s *service) execute(ctx context.Context, id string) error {
	_, err := s.runner.Execute(ctx, id)
	switch {
	case err == nil || errors.Is(err, state.ErrTaken) || errors.Is(err, state.ErrNotNext):
		s.note(ctx, "executing runs", nil)
	case errors.Is(err, state.ErrLost):
		s.log.Warn("run stopped here: this process was out of touch with the database, so the run passes to another", "run", id)
	default:
		s.note(ctx, "executing runs", err)
		_ = retry.Sleep(ctx, time.Second) // a full disk must not make the queue spin
	}
	return err
}
