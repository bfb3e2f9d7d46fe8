package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hermes/hermes/agent"
	"github.com/hermes/hermes/state"
)

// Summary is a run as history lists it.
type Summary struct {
	ID       string        `json:"id"`
	Workflow string        `json:"workflow"`
	Status   state.Status  `json:"status"`
	Error    string        `json:"error"`
	Trigger  state.Trigger `json:"trigger"`
	Started  *time.Time    `json:"started"`
	Finished *time.Time    `json:"finished"`
	Usage    state.Usage   `json:"usage"`
}

// Summarize returns the public form of a run's record.
func Summarize(run state.Run) Summary {
	return Summary{run.ID, run.Name, run.Status, run.Error, run.Trigger, optional(run.Started), optional(run.Finished), run.Usage}
}

func optional(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.Truncate(time.Millisecond))
}

// Report is all that the journal tells of a run.
type Report struct {
	Summary
	Steps     []*StepReport        `json:"steps"`
	Denials   []Denial             `json:"denials"`
	Row       int                  `json:"row,omitempty"` // in its batch, from 1
	Inputs    map[string]any       `json:"inputs,omitempty"`
	Messages  []MessageReport      `json:"messages,omitempty"`
	Approvals []state.Approval     `json:"approvals,omitempty"`
	Warnings  []string             `json:"warnings,omitempty"`
	Missed    int                  `json:"missed,omitempty"` // how many slots a missed record stands for
	Rows      map[state.Status]int `json:"rows,omitempty"`   // of a batch
	Total     int                  `json:"total,omitempty"`  // of a batch's rows, if known

	cause cause
}

// StepReport is a step, or one item of a step.
type StepReport struct {
	ID       string       `json:"id"` // an item's is its index in brackets
	Kind     string       `json:"kind"`
	Status   state.Status `json:"status"`
	Text     string       `json:"text"`
	JSON     any          `json:"json"`
	Silent   bool         `json:"silent"`
	Error    string       `json:"error"`
	Note     string       `json:"note,omitempty"`    // why it did nothing, or why its failure does not count
	Subject  string       `json:"subject,omitempty"` // the command, host, model or targets
	Stderr   string       `json:"stderr,omitempty"`
	ExitCode int          `json:"exit_code,omitempty"`
	Code     int          `json:"code,omitempty"`
	Usage    state.Usage  `json:"usage,omitzero"`
	Started  *time.Time   `json:"started"`
	Finished *time.Time   `json:"finished"`

	Retries    []string      `json:"retries,omitempty"`    // why each earlier attempt failed
	Steps      []*StepReport `json:"steps,omitempty"`      // its items, or a called workflow's steps
	Transcript []Moment      `json:"transcript,omitempty"` // an agent's

	Handler bool `json:"handler,omitempty"` // it is an on_failure or finally step
	order   int
}

// Moment is one line of an agent's transcript: something that it said, a tool call, or evidence that it lacked.
type Moment struct {
	Status  state.Status `json:"status"`
	Text    string       `json:"text,omitempty"`
	Call    *agent.Call  `json:"call,omitempty"`
	Missing []string     `json:"missing,omitempty"`
}

// MessageReport is a message and how its delivery stands.
type MessageReport struct {
	Step     string         `json:"step"` // "" for an alert or a question
	To       string         `json:"to"`
	Status   state.Progress `json:"status"`
	Attempts int            `json:"attempts"`
	Error    string         `json:"error,omitempty"` // or a note on how it was sent
	Title    string         `json:"title,omitempty"`
	Text     string         `json:"text"`
}

// Last returns the last of the workflow's own steps, whose result is the run's, or nil.
func (r Report) Last() *StepReport {
	for _, step := range slices.Backward(r.Steps) {
		if !step.Handler {
			return step
		}
	}
	return nil
}

// Report returns the run with that id, or with an id that starts so.
func (r *Runner) Report(ctx context.Context, id string) (*Report, error) {
	run, err := r.store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	entries, err := r.store.Entries(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	report, err := r.report(ctx, run, entries, nil)
	if err != nil {
		return nil, err
	}
	if IsBatch(run) {
		report.Rows, err = r.store.RowCounts(ctx, run.ID)
	} else if run.Status == state.Waiting || run.Batch == "" {
		report.Approvals, err = r.store.Approvals(ctx, run.ID)
	}
	for _, question := range report.Approvals {
		if step := findStep(report.Steps, question.Step); step != nil && question.Status == state.Pending {
			step.Status = state.Waiting
		}
	}
	return report, err
}

func findStep(steps []*StepReport, name string) *StepReport {
	for _, step := range steps {
		if rest, found := strings.CutPrefix(name, step.ID); found && rest == "" {
			return step
		} else if found && (rest[0] == '/' || rest[0] == '[') {
			return findStep(step.Steps, strings.TrimPrefix(rest, "/"))
		}
	}
	return nil
}

// report reads a run's entries. Top, if the run has just ended here, spares decoding again what it holds.
func (r *Runner) report(ctx context.Context, run state.Run, entries []state.Entry, top *frame) (*Report, error) {
	tree := reportTree{
		Report: &Report{Summary: Summarize(run), Steps: []*StepReport{}, Denials: []Denial{}, Row: run.Row},
		nodes:  map[string]*StepReport{},
		top:    top,
	}
	entries = slices.DeleteFunc(entries, func(e state.Entry) bool { return e.Retired })
	// A step that was reopened comes later in the journal than what it had already done.
	for _, entry := range entries {
		if entry.Kind == kindStep {
			tree.nodes[entry.Key] = &StepReport{}
		}
	}
	for _, entry := range entries {
		if err := tree.add(entry); err != nil {
			return nil, err
		}
	}
	byOrder := func(a, b *StepReport) int { return a.order - b.order }
	slices.SortStableFunc(tree.Steps, byOrder)
	notifies := false
	for _, node := range tree.nodes {
		slices.SortStableFunc(node.Steps, byOrder)
		notifies = notifies || node.Kind == "notify"
	}
	if run.Batch != "" && !notifies {
		return tree.Report, nil
	}
	messages, err := r.store.Messages(context.WithoutCancel(ctx), run.ID)
	for _, m := range messages {
		var letter envelope
		if err := json.Unmarshal(m.Body, &letter); err != nil {
			return nil, err
		}
		tree.Messages = append(tree.Messages, MessageReport{label(m.Step), m.Label, m.Status, m.Attempts, m.Error, letter.Message.Title, letter.Message.Text})
	}
	return tree.Report, err
}

type reportTree struct {
	*Report
	nodes map[string]*StepReport
	top   *frame // may be nil
}

func (t *reportTree) request(entry state.Entry) (Request, error) {
	if t.top != nil {
		return t.top.request, nil
	}
	return decodeRequest(entry.Data)
}

func (t *reportTree) record(entry state.Entry) (record, error) {
	if t.top != nil {
		if step := t.top.step(entry.Key); step != nil {
			return step.record, nil
		}
	}
	return decodeRecord(entry.Data)
}

// parent returns the nearest step above a key, or nil.
func (t *reportTree) parent(key string) *StepReport {
	for end := strings.LastIndexByte(key, '/'); end >= 0; end = strings.LastIndexByte(key, '/') {
		if key = key[:end]; t.nodes[key] != nil {
			return t.nodes[key]
		}
	}
	return nil
}

// unended is the status of what began and has no ending.
func (t *reportTree) unended() state.Status {
	if t.Status.Open() {
		return t.Status
	}
	return state.Interrupted
}

func (t *reportTree) add(entry state.Entry) error {
	if denial, found := denialOf(entry); found {
		t.Denials = append(t.Denials, denial)
	}
	parent := t.parent(entry.Key)
	switch {
	case entry.Key == state.RequestKey:
		request, err := t.request(entry)
		t.Inputs, t.Missed = request.Inputs, request.Missed.Count()
		return err
	case entry.Key == totalKey:
		return json.Unmarshal(entry.Data, &t.Total)
	case entry.Kind == kindWarning:
		t.Warnings = append(t.Warnings, "")
		return json.Unmarshal(entry.Data, &t.Warnings[len(t.Warnings)-1])
	case entry.Kind == kindStep:
		return t.addStep(entry, parent)
	case parent == nil || entry.Kind == kindMemo:
		return nil
	case entry.Kind == kindAttempt:
		rec, err := decodeRecord(entry.Data)
		parent.Retries = append(parent.Retries, rec.Error)
		return err
	}
	return t.addMoment(entry, parent)
}

func (t *reportTree) addStep(entry state.Entry, parent *StepReport) error {
	rec, err := t.record(entry)
	node := t.nodes[entry.Key]
	node.ID, node.Kind, node.order, node.Handler = entry.Key[strings.LastIndexByte(entry.Key, '/')+1:], rec.Kind, rec.Order, rec.Handler
	node.Status, node.Error, node.Note, node.Subject = cmp.Or(rec.Status, t.unended()), rec.Error, rec.note(), rec.Subject
	node.Text, node.JSON, node.Silent, node.Usage = rec.Text, rec.value(), rec.Silent, rec.Usage
	node.Stderr, node.ExitCode, node.Code = rec.Stderr, rec.ExitCode, rec.Code
	node.Started, node.Finished = optional(entry.Started), optional(entry.Ended)
	if parent != nil {
		parent.Steps = append(parent.Steps, node)
		return err
	}
	t.Steps = append(t.Steps, node)
	if rec.Status == state.Failed && rec.Halts && t.cause == "" {
		t.cause = rec.Cause
	}
	return err
}

func (r *record) note() string {
	switch {
	case r.Cause == causeCondition:
		return "its `if` was false"
	case r.Cause == causeQuiet:
		return "nothing new"
	case r.Cause == causeBlank:
		return "its instructions are empty"
	case r.Cause == causeNeeds:
		return "an earlier step did not succeed"
	case r.Cause == causeStopped && r.Status == state.Skipped:
		return "the run was stopped"
	case r.Status == state.Failed && !r.Halts:
		return "let pass by continue_on_error"
	case r.Silent && r.Kind == "notify":
		return "nothing to send"
	case r.Silent:
		return "nothing to report"
	}
	return ""
}

func (t *reportTree) addMoment(entry state.Entry, step *StepReport) error {
	var e agent.Entry
	err := json.Unmarshal(entry.Data, &e)
	switch {
	case e.Call != nil && !entry.Done():
		step.Transcript = append(step.Transcript, Moment{Status: t.unended(), Call: e.Call})
	case e.Call != nil:
		step.Transcript = append(step.Transcript, Moment{Status: callStatus(e.Call), Call: e.Call})
	case e.Turn != nil && e.Turn.Purpose == "" && e.Turn.Message.Text != "":
		step.Transcript = append(step.Transcript, Moment{Status: state.Succeeded, Text: e.Turn.Message.Text})
	case e.Check != nil && len(e.Check.Missing) > 0:
		step.Transcript = append(step.Transcript, Moment{Status: state.Failed, Missing: e.Check.Missing})
	}
	return err
}

func callStatus(call *agent.Call) state.Status {
	switch {
	case call.Denial != nil:
		return state.Blocked
	case call.Unknown:
		return state.Interrupted
	case call.Failed:
		return state.Failed
	}
	return state.Succeeded
}
