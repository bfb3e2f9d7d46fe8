package runner

import (
	"sync"
	"time"
)

// ramp lets a wide batch's first rows start some at a time. Started all at once, a thousand would take each small
// step in turn, and none would reach its server until nearly all were ready to.
type ramp chan struct{}

func newRamp() ramp { return make(ramp, 96) }

// enter waits for room, and returns the function that says that the row is under way.
// A row that is held up by something else, such as a question, soon stops counting.
func (r ramp) enter() (underWay func()) {
	r <- struct{}{}
	underWay = sync.OnceFunc(func() { <-r })
	time.AfterFunc(100*time.Millisecond, underWay)
	return underWay
}
