package retry

import (
	"math/rand/v2"
	"time"
)

// Spread lengthens a wait that many callers share by a random part of it, a second at most.
// They then come back one by one, and the first to be refused again can hold back the rest.
func Spread(wait time.Duration) time.Duration {
	return wait + rand.N(max(min(wait/2, time.Second), 1))
}
