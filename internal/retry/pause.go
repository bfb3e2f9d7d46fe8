package retry

import (
	"sync"
	"time"
)

// Pause lets one caller's rate limit hold back all who use the same service. The zero value holds nobody.
type Pause struct {
	mu    sync.Mutex
	until time.Time
}

// Extend holds callers back for at least d from now.
func (p *Pause) Extend(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(d); until.After(p.until) {
		p.until = until
	}
}

// Left returns how long the pause still lasts.
func (p *Pause) Left() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(time.Until(p.until), 0)
}
