package runner

import (
	"context"
	"time"

	"github.com/hermes/hermes/internal/retry"
	"github.com/hermes/hermes/runner/notify"
	"github.com/hermes/hermes/state"
)

func (x *execution) pingEnd(ctx context.Context, run state.Run) {
	if run.Status.Resumable() {
		x.ping(ctx, notify.Failure, run.Error)
	} else {
		x.ping(ctx, notify.Success, "")
	}
}

// ping reports to the workflow's outside monitor. It never fails the run, and holds it up for moments at most.
func (x *execution) ping(ctx context.Context, signal notify.Signal, body string) {
	if x.workflow == nil || x.workflow.Alert.Ping == nil || x.settings.Stage != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	url, err := x.workflow.Alert.Ping.Text(new(x.settings.scope(x.workflow)))
	if err == nil {
		policy := retry.Policy{Attempts: 3, Backoff: retry.Backoff{First: 200 * time.Millisecond, Max: time.Second}, MaxWait: time.Second}
		err = retry.Do(ctx, policy, func() error { return notify.Ping(ctx, url, signal, body) })
	}
	if err != nil {
		warning := x.redact("the ping was not delivered: " + err.Error())
		x.log.Warn(warning, x.attributes()...)
		x.observe(Event{Warning: warning})
	}
}
