package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/tools"
	"github.com/hermes/hermes/workflows"
)

// The kinds of journal entry. Keys are positions, such as:
//
//	fetch                 a step
//	fetch/plan            what its `if` and `for_each` gave
//	fetch/[2]             its third item
//	fetch/[2]/#1          that item's first attempt, if another followed
//	brief/#1/t3/c0        the first tool call of an agent's third turn
//	child/#1/fetch        a step of a called workflow
const (
	kindStep    = "step" // an item too
	kindAttempt = "attempt"
	kindTurn    = "turn"
	kindCall    = "call"
	kindCheck   = "check"
	kindMemo    = "memo" // a value that must not be worked out twice
	kindWarning = "warning"
)

// totalKey holds how many rows a batch has, if they could be counted.
const totalKey = "@total"

func itemKey(step string, index int) string     { return step + "/[" + strconv.Itoa(index) + "]" }
func attemptKey(step string, number int) string { return step + "/#" + strconv.Itoa(number) }

// label names the step at a key for people, and across runs: "fetch[2]", "child/fetch".
func label(key string) string {
	var name strings.Builder
	for part := range strings.SplitSeq(key, "/") {
		switch {
		case strings.HasPrefix(part, "#"):
			continue
		case name.Len() > 0 && !strings.HasPrefix(part, "["):
			name.WriteByte('/')
		}
		name.WriteString(part)
	}
	return name.String()
}

// digest derives a stable id from texts.
func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// cause is what, beyond its own work, decided a step's status.
type cause string

const (
	causeCondition cause = "if"       // skipped: its `if` was false
	causeQuiet     cause = "quiet"    // nothing new, here or in all that it waits for
	causeBlank     cause = "blank"    // skipped: its instructions are empty
	causeNeeds     cause = "needs"    // skipped: what it waits for did not succeed
	causeStopped   cause = "stopped"  // the whole run was cancelled or out of time
	causeBudget    cause = "budget"   // no further model call was allowed
	causeKey       cause = "key"      // the provider refused the key, or has no credit left
	causeHTTPAuth  cause = "http 401" // a server refused the request's credentials
)

// record is the journal's account of a step, an item or an attempt. It is a stored format.
type record struct {
	Kind    string       `json:"kind"`
	Order   int          `json:"order,omitempty"`   // among its siblings
	Handler bool         `json:"handler,omitempty"` // it is an on_failure or finally step
	Status  state.Status `json:"status,omitempty"`
	Error   string       `json:"error,omitempty"`
	Cause   cause        `json:"cause,omitempty"`
	Halts   bool         `json:"halts,omitempty"`  // nothing that waits for it may run
	Afresh  bool         `json:"afresh,omitempty"` // an agent that a resume must start again, not continue

	Text     string            `json:"text,omitempty"`
	JSON     json.RawMessage   `json:"json,omitempty"` // only where it is not simply Text parsed
	Silent   bool              `json:"silent,omitempty"`
	Stderr   string            `json:"stderr,omitempty"`
	ExitCode int               `json:"exit_code,omitempty"`
	Code     int               `json:"code,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Usage    state.Usage       `json:"usage,omitzero"`

	Subject string           `json:"subject,omitempty"` // the command, or the method and host
	Denial  *tools.Objection `json:"denial,omitempty"`
	Seen    []string         `json:"seen,omitempty"` // the keys that an unseen step let through
}

func decodeRecord(data []byte) (rec record, err error) {
	err = json.Unmarshal(data, &rec)
	return rec, err
}

// decodeResults returns stored records, by step, as expressions see them.
func decodeResults(stored map[string]string) (map[string]*workflows.Result, error) {
	results := map[string]*workflows.Result{}
	for step, data := range stored {
		rec, err := decodeRecord([]byte(data))
		if err != nil {
			return nil, err
		}
		results[step] = rec.result()
	}
	return results, nil
}

// value is the step's `json`.
func (r *record) value() any {
	if r.JSON != nil {
		return workflows.ParseJSON(string(r.JSON))
	}
	return workflows.ParseJSON(r.Text)
}

func (r *record) result() *workflows.Result {
	return &workflows.Result{
		Status: string(r.Status), Error: r.Error, Text: r.Text, JSON: r.value(), Silent: r.Silent,
		Stderr: r.Stderr, ExitCode: r.ExitCode, Code: r.Code, Headers: r.Headers, Usage: workflows.Usage(r.Usage),
	}
}

// setValue makes a value that did not come from text the step's result.
func (r *record) setValue(value any) (err error) {
	r.JSON, err = json.Marshal(value)
	r.Text = cmp.Or(r.Text, workflows.Text(value))
	return err
}

// gravity ranks the ways to end. Where several apply, the gravest wins.
func gravity(status state.Status) int {
	switch status {
	case state.Cancelled:
		return 5
	case state.Interrupted:
		return 4
	case state.Failed:
		return 3
	case state.Blocked:
		return 2
	case state.Undelivered:
		return 1
	}
	return 0
}

// verdict sums up the steps of a workflow, or the items of a step.
type verdict struct {
	status state.Status
	reason string
	cause  cause
	halts  bool
}

func (v *verdict) worsen(status state.Status, reason string) bool {
	worse := gravity(status) > gravity(v.status)
	if worse {
		v.status, v.reason = status, reason
	}
	return worse
}

// add counts a part. A failure under continue_on_error does not count.
func (v *verdict) add(name string, rec *record) {
	v.halts = v.halts || rec.Halts
	if (rec.Halts || rec.Status == state.Blocked) && v.worsen(rec.Status, name+": "+rec.Error) {
		v.cause = rec.Cause
	}
}

// memo returns the value journalled at key. If there is none it computes and journals one, redacted.
func memo[T any](x *execution, key string, compute func() (T, error)) (value T, err error) {
	entry, found := x.journal.Lookup(key)
	if !found {
		computed, err := compute()
		if err != nil {
			return computed, err
		}
		if entry.Data, err = x.encode(computed); err != nil {
			return computed, err
		}
		x.journal.End(state.Entry{Key: key, Kind: kindMemo, Data: entry.Data})
	}
	err = json.Unmarshal(entry.Data, &value)
	return value, err
}
