package runner

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hermes/hermes/internal/retry"
	"github.com/hermes/hermes/tools/request"
)

// hostPace is what a batch's rows know of a host that has answered 429.
type hostPace struct {
	pause  retry.Pause
	passed atomic.Int64 // requests that it has taken since
}

// pace sends a request. In a batch, a 429 holds back every row that uses the host, and is then tried again:
// the server has said that it did nothing.
func (a *attempt) pace(ctx context.Context, host string, accepts func(int) bool, send func() (request.Reply, error)) (request.Reply, error) {
	const tries, longestWait = 8, 5 * time.Minute
	if a.run.Batch == "" {
		return send()
	}
	hosts := &a.share(a.run.Batch).hosts
	var passed int64
	for try := 1; ; try++ {
		found, _ := hosts.Load(host)
		known, _ := found.(*hostPace)
		if err := known.wait(ctx); err != nil {
			return request.Reply{}, err
		}
		reply, err := send()
		if err != nil || reply.Code != http.StatusTooManyRequests || accepts(reply.Code) {
			if err == nil && known != nil {
				known.passed.Add(1)
			}
			return reply, err
		}
		found, again := hosts.LoadOrStore(host, &hostPace{})
		if known = found.(*hostPace); known.passed.Load() != passed { // while others get through, this row only waits its turn
			passed, try = known.passed.Load(), 1
		}
		if try == tries || reply.RetryAfter > longestWait {
			return reply, nil
		}
		known.pause.Extend(cmp.Or(reply.RetryAfter, retry.Backoff{First: time.Second, Max: 30 * time.Second}.Delay(try)))
		if !again {
			a.observe(Event{Warning: a.redact(host + " answered 429, so the rows wait for it; --rate or a lower --concurrency may avoid that")})
		}
	}
}

// wait returns when the host may be asked again. A nil one has never refused.
func (h *hostPace) wait(ctx context.Context) error {
	for h != nil && h.pause.Left() > 0 {
		if err := retry.Sleep(ctx, retry.Spread(h.pause.Left())); err != nil {
			return err
		}
	}
	return nil
}
