package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/hermes/hermes/internal/retry"
)

const (
	longestWait   = 120 * time.Second // a provider that asks for more is given up on
	longestPause  = time.Hour         // whatever it asked for, it is tried again after this
	maxRejections = 3                 // of one key in a row, before it is rested
	rejectedPause = 5 * time.Minute
	maxStandings  = 256
)

// standing is what all callers know about one key at one model.
type standing struct {
	pause      retry.Pause
	cause      atomic.Pointer[Error] // of the pause
	rejections atomic.Int64
	successes  atomic.Int64
}

type standingKey struct{ source, key string }

func (s *standing) rest(d time.Duration, cause *Error) {
	s.cause.Store(cause)
	s.pause.Extend(min(d, longestPause))
}

// standing is looked up by the key itself, so a replaced key starts with a clean record.
// A command counts as one key, since it may print a new one each time.
func (rt *route) standing(key string) *standing {
	r, id := rt.registry, standingKey{rt.source, cmp.Or(rt.keys.command, key)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standings[id] == nil {
		if len(r.standings) >= maxStandings {
			maps.DeleteFunc(r.standings, func(_ standingKey, s *standing) bool { return s.pause.Left() == 0 })
		}
		r.standings[id] = &standing{}
	}
	return r.standings[id]
}

func worthWaiting(ctx context.Context, wait time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return wait <= longestWait && (!ok || wait < time.Until(deadline))
}

// attemptsFor returns how often a temporary failure is tried in all, and the waits in between.
// A model with a fallback behind it is given up on sooner.
func attemptsFor(kind Kind, last bool) (int, retry.Backoff) {
	backoff := retry.Backoff{First: 500 * time.Millisecond, Max: 30 * time.Second}
	switch {
	case !last:
		return 3, backoff
	case kind == RateLimit:
		return 7, backoff
	}
	return 4, backoff
}

// complete sends a request until it succeeds or is not worth sending again. Its error is an [*Error] or ctx's.
func (rt *route) complete(ctx context.Context, request Request, last bool) (Reply, error) {
	var (
		failure   *Error
		failures  int
		spent     []string // keys that cannot serve this request
		refreshed bool
		progress  int64
	)
	for {
		keys, err := rt.registry.currentKeys(ctx, rt.keys)
		if ctx.Err() != nil {
			return Reply{}, context.Cause(ctx)
		} else if err != nil {
			return Reply{}, &Error{Kind: Auth, Provider: rt.provider, Message: err.Error()}
		}
		if keys = lo.Without(keys, spent...); len(keys) == 0 {
			return Reply{}, failure
		}
		key := slices.MinFunc(keys, func(a, b string) int { return cmp.Compare(rt.standing(a).pause.Left(), rt.standing(b).pause.Left()) })
		standing := rt.standing(key)
		if left := standing.pause.Left(); left > 0 {
			if cause := standing.cause.Load(); !cause.temporary() || !worthWaiting(ctx, left) {
				failure, spent = paused(*cause, left), append(spent, key)
			} else if err := retry.Sleep(ctx, retry.Spread(left)); err != nil {
				return Reply{}, err
			}
			continue
		}

		reply, err := rt.send(ctx, request, key)
		if err == nil {
			standing.rejections.Store(0)
			standing.successes.Add(1)
			return reply, nil
		}
		if !errors.As(err, &failure) {
			return Reply{}, err
		}
		attempts, backoff := attemptsFor(failure.Kind, last)
		switch failure.Kind {
		case Auth:
			if standing.rejections.Add(1) >= maxRejections {
				standing.rest(rejectedPause, failure)
			}
			if rt.keys.command == "" {
				spent = append(spent, key)
				continue
			}
			rt.registry.tokens.forget(rt.keys.command, key)
			if refreshed {
				return Reply{}, failure
			}
			refreshed = true
		case Billing:
			if len(keys) > 1 {
				standing.rest(rejectedPause, failure)
			}
			spent = append(spent, key)
		case RateLimit:
			// While others get through, this caller is only waiting its turn.
			if now := standing.successes.Load(); now != progress {
				progress, failures = now, 0
			}
			failures++
			standing.rest(cmp.Or(failure.After, backoff.Delay(failures)), failure)
			if failures >= attempts*len(keys) {
				return Reply{}, failure
			}
		case Server, Unreachable:
			failures++
			wait := max(failure.After, backoff.Delay(failures))
			if failures >= attempts || !worthWaiting(ctx, wait) {
				return Reply{}, failure
			}
			if err := retry.Sleep(ctx, wait); err != nil {
				return Reply{}, err
			}
		default:
			return Reply{}, failure
		}
	}
}

// paused is the error of a request that is not sent because of an earlier one's. Its text stays the
// same while the pause runs down, so that the failures of a schedule or a batch are seen as one.
func paused(cause Error, left time.Duration) *Error {
	if cause.Kind == RateLimit {
		cause.Fix = fmt.Sprintf("it asks for a wait of %s; try later, or add fallback_providers", cmp.Or(cause.After, left).Round(time.Second))
	}
	cause.After = left
	return &cause
}
