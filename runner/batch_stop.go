package runner

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/hermes/hermes/agent/model"
	"github.com/hermes/hermes/state"
)

// refusalsInARow is how many rows one host or model must turn away before the rows are not to blame.
const refusalsInARow = 5

// causeModel is that of a step whose model turned it away, for a reason that may lie in its row.
const causeModel cause = "model"

// causeOfRefusal says what a provider's error means for the other rows of a batch.
func causeOfRefusal(refusal *model.Error) cause {
	switch kind := refusal.Kind; {
	case kind == model.Auth && refusal.Status == http.StatusForbidden, // a firewall says that of one prompt, too
		kind == model.NotFound, kind == model.RateLimit:
		return causeModel
	case kind == model.Auth, kind == model.Billing:
		return causeKey
	}
	return ""
}

// refusals counts the rows in a row that one host or model has turned away.
type refusals struct {
	by    string
	count int
}

// note takes in a row that has just run, with its record from before a resume.
func (r *refusals) note(row *Report, earlier *state.Run) {
	i := slices.IndexFunc(row.Steps, func(step *StepReport) bool { return step.Status == state.Failed })
	switch {
	case i < 0 || row.cause != causeHTTPAuth && row.cause != causeModel && row.Steps[i].Code != http.StatusTooManyRequests:
		r.count = 0
	case earlier != nil && likeness(earlier.Error) == likeness(row.Error):
		// If it counted again, no resume would ever get past such rows.
	case row.Steps[i].Subject != r.by:
		*r = refusals{row.Steps[i].Subject, 1}
	default:
		r.count++
	}
}

// hopeless returns why no row should start after this one, if there is a reason.
func (b *batchRun) hopeless(row *Report, earlier *state.Run) error {
	b.refusals.note(row, earlier)
	switch {
	case row.cause == causeKey:
		return fmt.Errorf("every row would fail like this one: %s", row.Error)
	case b.refusals.count >= refusalsInARow:
		return fmt.Errorf("%d rows in a row were refused: %s", refusalsInARow, row.Error)
	case b.MaxFailures > 0 && b.tally.Failed >= b.MaxFailures:
		return fmt.Errorf("--max-failures %d was reached", b.MaxFailures)
	}
	return nil
}
