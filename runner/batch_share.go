package runner

import (
	"context"
	"sync"
	"time"

	"github.com/hermes/hermes/state"
)

// batchShare is what the rows of a batch share within one process.
type batchShare struct {
	hosts sync.Map // to *hostPace

	mu     sync.Mutex
	usage  state.Usage
	readAt time.Time
}

func (r *Runner) share(batch string) *batchShare {
	found, ok := r.batches.Load(batch)
	if !ok {
		found, _ = r.batches.LoadOrStore(batch, &batchShare{})
	}
	return found.(*batchShare)
}

func (s *batchShare) add(usage state.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage = s.usage.Plus(usage)
}

// spent counts this process's calls at once, and other workers' within a second: summing a long batch is not cheap.
func (s *batchShare) spent(ctx context.Context, store *state.Store, batch string) (state.Usage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) > time.Second {
		stored, err := store.SpentByBatch(context.WithoutCancel(ctx), batch)
		if err != nil {
			return stored, err
		}
		if s.readAt = time.Now(); stored.Tokens() > s.usage.Tokens() {
			s.usage = stored
		}
	}
	return s.usage, nil
}
