package state

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// awaited is the runs that this process waits for others to end. One query looks at them all.
type awaited struct {
	mu      sync.Mutex
	ids     map[chan struct{}]string
	polling bool
}

// AwaitEnd returns when a run of a cluster has ended, or after patience at the latest.
func (s *Store) AwaitEnd(id string, patience time.Duration) {
	a, ended := &s.awaited, make(chan struct{}, 1)
	a.mu.Lock()
	if !a.polling {
		a.polling, a.ids = true, map[chan struct{}]string{}
		go s.pollAwaited()
	}
	a.ids[ended] = id
	a.mu.Unlock()
	select {
	case <-ended:
	case <-time.After(patience):
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.ids, ended)
}

func (s *Store) pollAwaited() {
	for a := &s.awaited; ; {
		time.Sleep(20 * time.Millisecond)
		a.mu.Lock()
		waiting := maps.Clone(a.ids)
		a.polling = len(waiting) > 0
		a.mu.Unlock()
		if len(waiting) == 0 {
			return
		}
		// The caller reads the run itself next, and meets any fault there.
		over, _ := pairs(s.engine.read(context.Background()), `SELECT id, status FROM runs WHERE id = ANY($1) AND finished <> 0`, slices.Collect(maps.Values(waiting)))
		for ended, id := range waiting {
			if over[id] != "" && len(ended) == 0 {
				ended <- struct{}{}
			}
		}
	}
}
