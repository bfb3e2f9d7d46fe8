package rehearsal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/hermes/hermes/cmd/internal/display"
	"github.com/hermes/hermes/runner"
	"github.com/hermes/hermes/state"
	"github.com/hermes/hermes/workflows"
)

// indent writes untrusted text with a margin.
func indent(s display.Screen, margin, text string) {
	for line := range strings.Lines(display.Safe(text)) {
		s.Line("%s", strings.TrimRight(margin+line, " \n"))
	}
}

// Show writes a case's result as `go test` would. Verbose adds the cases that pass, and each run's steps.
func (r Result) Show(s display.Screen, verbose bool) {
	if r.Passed && !verbose {
		return
	}
	s.Line("%s %s (%.2fs)", lo.Ternary(r.Passed, "--- PASS:", s.Bold("--- FAIL:")), display.Safe(r.Name), r.Seconds)
	for _, failure := range r.Failures {
		indent(s, "    ", fmt.Sprintf("%s:%d: %s", r.File, failure.Line, failure.Message))
		indent(s, "        ", failure.Detail)
	}
	for i, run := range lo.Ternary(verbose, r.Runs, nil) {
		var tree strings.Builder
		inner := s
		inner.Writer = &tree
		inner.Tree(run, true)
		s.Line("    run %d %s", i+1, s.Status(run.Status))
		for line := range strings.Lines(tree.String()) {
			s.Line("      %s", strings.TrimSuffix(line, "\n"))
		}
	}
}

// Show writes where the replay differs from the record.
func (r *Replay) Show(s display.Screen) {
	for _, d := range r.Differences {
		heading := s.Bold(lo.Ternary(d.Step == "", "the run", "step "+d.Step))
		switch {
		case d.What == "unrecorded":
			s.Line("%s: the recording has %s", heading, display.Safe(d.Now))
		case d.What == "step" && d.Then == "":
			s.Line("%s is new", heading)
		case d.What == "step" || d.What == "status":
			s.Line("%s: was %s, now %s", heading, d.Then, cmp.Or(d.Now, "gone"))
			if d.What == "status" {
				indent(s, "    ", r.played.Error)
			}
		default:
			s.Line("%s: %s (-recorded +now):", heading, d.What)
			indent(s, "    ", diff(d.Then, d.Now))
		}
	}
	if r.Same {
		s.Line("%s Run %s would go the same way with %s as it is now: %s.", s.Sign(state.Succeeded), r.Run, r.File, r.Now)
	} else {
		s.Line("%s Run %s would go another way with %s as it is now: %s.", s.Sign(state.Failed), r.Run, r.File, display.Count(len(r.Differences), "difference"))
	}
}

// DryRun is all that --dry-run shows.
type DryRun struct {
	*runner.Preview
	Rows     *int               `json:"rows,omitempty"` // of the dataset, if they can be counted; the first is shown
	Triggers []string           `json:"triggers"`
	Upcoming []time.Time        `json:"upcoming"`
	Warnings workflows.Problems `json:"warnings"` // what this machine lacks
}

// Show writes the dry run.
func (d DryRun) Show(s display.Screen) {
	s.Line("%s  %s", s.Bold(d.Workflow), s.Dim(d.File))
	if d.Rows != nil {
		field(s, "  ", "dataset", display.Count(*d.Rows, "row")+"; the first is shown")
	}
	field(s, "  ", "fires", strings.Join(d.Triggers, "\n"))
	field(s, "  ", "next", strings.Join(lo.Map(d.Upcoming, func(t time.Time, _ int) string { return t.Format("Mon ") + display.Time(t) }), "\n"))
	field(s, "  ", "alerts", strings.Join(d.Alert, ", "))
	showFrame(s, "", d.Preview)
	s.Line("")
	for _, warning := range d.Warnings {
		s.Warn(warning.String())
	}
	s.Line("%s", s.Dim("Dry run: nothing was run, sent or changed. A value in ‹ › is known only during a run."))
}

// field writes a named value, if there is one, with all its lines under the first.
func field(s display.Screen, margin, name, value string) {
	for line := range strings.Lines(display.Safe(strings.TrimRight(value, "\n"))) {
		s.Line("%s", strings.TrimRight(margin+s.Dim(fmt.Sprintf("%-9s", name))+line, " \n"))
		name = ""
	}
}

func showFrame(s display.Screen, margin string, p *runner.Preview) {
	inner := margin + "  "
	field(s, inner, "workdir", p.Workdir)
	field(s, inner, "inputs", strings.Join(lo.Map(sortedKeys(p.Inputs), func(name string, _ int) string { return name + " = " + workflows.Text(p.Inputs[name]) }), "\n"))
	field(s, inner, "if", describe(p.If))
	for _, step := range p.Steps {
		notes := []string{step.Kind, lo.Ternary(step.List == "steps", "", step.List)}
		if len(step.Needs) > 0 {
			notes = append(notes, "after "+strings.Join(step.Needs, " and "))
		}
		if step.Retries > 0 {
			notes = append(notes, "up to "+display.Count(step.Retries+1, "attempt"))
		}
		s.Line("\n%s%s  %s", margin, s.Bold(step.ID), s.Dim(strings.Join(lo.Compact(notes), ", ")))
		showStep(s, inner, step)
	}
}

func describe(c *runner.Condition) string {
	switch {
	case c == nil:
		return ""
	case c.Holds == nil:
		return "‹" + c.Expression + "›"
	}
	return c.Expression + lo.Ternary(*c.Holds, "  (true now)", "  (false now, so it is skipped)")
}

func showStep(s display.Screen, margin string, step *runner.StepPreview) {
	show := func(name, value string) { field(s, margin, name, value) }
	command := func(name string, c *runner.CommandPreview) {
		if c == nil {
			return
		}
		show(name, c.Text)
		show("env", strings.Join(lo.Map(sortedKeys(c.Env), func(name string, _ int) string { return name + "=" + c.Env[name] }), "\n"))
		show("stdin", c.Stdin)
		switch {
		case c.Depends:
			show("guard", "allow, but some values would have it denied")
		case c.Rule == "":
			show("guard", string(c.Level))
		default:
			outcome := map[string]string{"runs": "it would run all the same", "asks": "a person would be asked", "denied": "it would be DENIED"}[c.Outcome]
			show("guard", fmt.Sprintf("%s by rule %s (%s): %s\n%s", c.Level, c.Rule, c.Reason, outcome, c.Remedy))
		}
	}
	show("if", describe(step.If))
	if step.Items != nil {
		show("for each", strings.TrimSpace(fmt.Sprintf("%s  (%s; the first is shown)", step.ForEach, display.Count(*step.Items, "item"))))
	} else if step.ForEach != "" {
		show("for each", "‹"+step.ForEach+"›")
	}
	command("command", step.Command)
	show("request", step.Request)
	if step.System != "" {
		show("model", cmp.Or(step.Model, "none is configured"))
		show("tools", cmp.Or(strings.Join(step.Tools, ", "), "none"))
	}
	show("system", step.System)
	show("prompt", step.Prompt)
	show("to", strings.Join(step.To, ", "))
	show("title", step.Title)
	show("message", step.Message)
	show("items", step.Unseen)
	show("expect", strings.Join(step.Expect, "\n"))
	command("check", step.Check)
	show("FAILS", step.Error)
	if step.Called != nil {
		show("file", step.Called.File)
		showFrame(s, margin+"  ", step.Called)
	}
}
