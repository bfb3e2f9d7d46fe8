package workflows

// outline drops the steps, which are most of a workflow's memory. All that it tells of itself stays true.
func (w *Workflow) outline(opts *Options) {
	w.secrets, w.usesPrevious, w.outlined = w.Secrets(), w.UsesPrevious(), opts
	w.Steps, w.OnFailure, w.Finally, w.If, w.Env = nil, nil, nil, nil, nil
}

// Whole returns the workflow with its steps. An outline is restored from its snapshot, so no file is read.
func (w *Workflow) Whole() (*Workflow, error) {
	if w.outlined == nil {
		return w, nil
	}
	return Restore(w.Snapshot(), *w.outlined)
}

// LoadOutlines is LoadInstalled for a process that holds the workflows for long. Each is checked in full,
// and then kept as an outline: with no steps, `if` or `env`. That is enough to list it and to queue a run.
// [Workflow.Whole] gives what it takes to check or execute one.
func LoadOutlines(opts Options) (ok []*Workflow, broken map[string]error, err error) {
	return loadInstalled(opts, func(w *Workflow) { w.outline(&opts) })
}
