package runner

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hermes/hermes/state"
)

// resubmissionKey is the entry that carries a person's decision to resume a row to the worker that gets it.
// It ends when one has acted on it, so that a later crash repeats nothing unsafe.
const resubmissionKey = "@resubmission"

// resubmission is a stored format.
type resubmission struct {
	BatchBudget Budget `json:"batch_budget,omitzero"`
}

// resubmitRow has a cluster's workers resume a row, and waits for its end.
func (r *Runner) resubmitRow(ctx context.Context, id string, budget Budget) (*Report, error) {
	data, err := json.Marshal(resubmission{budget})
	if err == nil {
		err = r.store.Resubmit(context.WithoutCancel(ctx), id, state.Entry{Key: resubmissionKey, Kind: kindMemo, Data: data})
	}
	if err != nil && !errors.Is(err, state.ErrTaken) {
		return nil, err
	}
	return r.watch(ctx, id)
}

// heedResubmission is called once the request is read, and before the journal is looked at.
func (x *execution) heedResubmission() {
	entry, found := x.journal.Lookup(resubmissionKey)
	if !found {
		return
	}
	var asked resubmission
	_ = json.Unmarshal(entry.Data, &asked) // we wrote it
	x.request.BatchBudget = asked.BatchBudget
	if !entry.Done() {
		x.reopened = true
		x.journal.End(entry)
	}
}
