package state

import "context"

// Alert is news of a subject's health. Its messages are posted only if the fault differs from the last one told.
type Alert struct {
	Subject  string
	Fault    string // "" for healthy
	Messages []Message
}

// Raise records an alert, and reports whether it was news.
func (s *Store) Raise(ctx context.Context, alert Alert) (news bool, err error) {
	if told, err := s.Note(ctx, alertTopic, alert.Subject); err != nil || told == storable(alert.Fault) {
		return false, err
	}
	err = s.engine.write(ctx, func(tx session) error {
		news, err = s.raise(tx, alert)
		return err
	})
	return news, err
}

// Faults returns the last fault told of each subject that has not recovered.
func (s *Store) Faults(ctx context.Context) (map[string]string, error) {
	return s.Notes(ctx, alertTopic)
}

const alertTopic = "alert"

func (s *Store) raise(tx session, alert Alert) (news bool, err error) {
	err = s.updateNote(tx, alertTopic, alert.Subject, func(told string) (string, error) {
		if news = told != storable(alert.Fault); !news {
			return told, nil
		}
		return alert.Fault, post(tx, alert.Messages)
	})
	return news, err
}

// Herald returns the alerts for a run that has ended with no process executing it. They are raised in the
// transaction that ends it. It may be called more than once, and may read the store but not write to it.
type Herald func(Run) []Alert

// Heralded is a run that has ended with no process executing it, and those of its alerts that were news.
type Heralded struct {
	Run
	Raised []Alert
}

func (s *Store) proclaim(tx session, run Run, herald Herald) (*Heralded, error) {
	ended := &Heralded{Run: run}
	for _, alert := range herald(run) {
		if news, err := s.raise(tx, alert); err != nil {
			return nil, err
		} else if news {
			ended.Raised = append(ended.Raised, alert)
		}
	}
	return ended, nil
}
