package state

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Clustered reports whether the state is in PostgreSQL, where other machines may share it.
func (s *Store) Clustered() bool { return s.cluster != nil }

// Member is a live gateway or worker of a cluster.
type Member struct {
	Host    string   `json:"host"`
	Gateway bool     `json:"gateway"`
	Queues  []string `json:"queues"`
}

// Members returns a cluster's live gateways and workers. SQLite has none.
func (s *Store) Members(ctx context.Context) ([]Member, error) {
	if !s.Clustered() {
		return nil, nil
	}
	return selectMembers(s.engine.read(ctx))
}

func selectMembers(db session) ([]Member, error) {
	return all(db, func(m *Member) []any {
		queues := scanner(func(src any) error { m.Queues = strings.Fields(fmt.Sprint(src)); return nil })
		return []any{&m.Host, &m.Gateway, queues}
	}, `SELECT host, gateway, queues FROM leases WHERE queues <> '' AND expires > `+databaseNow+` ORDER BY gateway DESC, host`)
}

// GatewayAlive reports whether a gateway on any machine of a cluster holds its lease.
func (s *Store) GatewayAlive(ctx context.Context) (bool, error) {
	members, err := s.Members(ctx)
	return slices.ContainsFunc(members, func(m Member) bool { return m.Gateway }), err
}

// takes reports whether the member works the queue of runs that name queue, or that belong to host.
func (m Member) takes(queue, host string) bool {
	if host != "" {
		return m.Gateway && m.Host == host
	}
	return slices.Contains(m.Queues, queue) || queue == "" && slices.Contains(m.Queues, DefaultQueue)
}

// Unserved returns a sentence for each of a cluster's queues in which runs wait with nobody to take them.
func (s *Store) Unserved(ctx context.Context) (complaints []string, err error) {
	members, err := s.Members(ctx)
	if err != nil || !s.Clustered() {
		return nil, err
	}
	type line struct{ queue, host string }
	lines, err := all(s.engine.read(ctx), func(l *line) []any { return []any{&l.queue, &l.host} },
		`SELECT DISTINCT CASE WHEN host <> '' THEN '' WHEN queue = '' THEN $1 ELSE queue END, host FROM runs
		WHERE finished = 0 AND status = 'queued' AND managed = 1 ORDER BY 1, 2`, DefaultQueue)
	for _, l := range lines {
		switch {
		case slices.ContainsFunc(members, func(m Member) bool { return m.takes(l.queue, l.host) }):
		case l.host != "":
			complaints = append(complaints, fmt.Sprintf("startup or file runs wait for the gateway on %s, which is not running", l.host))
		default:
			complaints = append(complaints, fmt.Sprintf("runs wait in the queue %s, which has no worker: start `hermes worker --queue %[1]s`", l.queue))
		}
	}
	return complaints, err
}

// LeftFiles records, with the journal's next write, that the run has changed a folder which only this host has.
func (j *Journal) LeftFiles(folder string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.run.filesOn, j.run.filesIn = j.store.host, folder
	j.pending = append(j.pending, func(tx session) error {
		return tx.exec(`UPDATE runs SET files_on = $2, files_in = $3 WHERE id = $1`, j.id, j.store.host, folder)
	})
}

// FilesElsewhere returns where on another host the run has left files, or "".
func (j *Journal) FilesElsewhere() (host, folder string) {
	if run := j.Run(); j.store.filesElsewhere(run) {
		return run.filesOn, run.filesIn
	}
	return "", ""
}

// HostOf returns the other host of a cluster that a run is tied to, by its trigger or its files, or "".
func (s *Store) HostOf(run Run) string {
	if s.filesElsewhere(run) {
		return run.filesOn
	}
	if s.Clustered() && run.host != s.host {
		return run.host
	}
	return ""
}

func (s *Store) filesElsewhere(run Run) bool {
	return s.Clustered() && run.filesOn != "" && run.filesOn != s.host
}

var errElsewhere = fmt.Errorf("its files are on another host: %w", ErrTaken)

// yield returns errElsewhere if the host that has a run's files is there to go on with it.
func (s *Store) yield(tx session, run Run) error {
	if !run.Managed || !s.filesElsewhere(run) {
		return nil
	}
	members, err := selectMembers(tx)
	if slices.ContainsFunc(members, func(m Member) bool { return m.Host == run.filesOn && m.takes(run.Queue, run.host) }) {
		return errElsewhere
	}
	return err
}

// awaited is the runs that this process waits for others to end. One query looks at them all.
type awaited struct {
	mu      sync.Mutex
	ids     map[chan struct{}]string
	polling bool
}

// AwaitEnd returns when a run of a cluster has ended, or after patience at the latest.
func (s *Store) AwaitEnd(id string, patience time.Duration) {
	a, ended := &s.awaited, make(chan struct{}, 1)
	a.mu.Lock()
	if !a.polling {
		a.polling, a.ids = true, map[chan struct{}]string{}
		go s.pollAwaited()
	}
	a.ids[ended] = id
	a.mu.Unlock()
	select {
	case <-ended:
	case <-time.After(patience):
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.ids, ended)
}

func (s *Store) pollAwaited() {
	for a := &s.awaited; ; {
		time.Sleep(20 * time.Millisecond)
		a.mu.Lock()
		waiting := maps.Clone(a.ids)
		a.polling = len(waiting) > 0
		a.mu.Unlock()
		if len(waiting) == 0 {
			return
		}
		// The caller reads the run itself next, and meets any fault there.
		over, _ := pairs(s.engine.read(context.Background()), `SELECT id, status FROM runs WHERE id = ANY($1) AND finished <> 0`, slices.Collect(maps.Values(waiting)))
		for ended, id := range waiting {
			if over[id] != "" && len(ended) == 0 {
				ended <- struct{}{}
			}
		}
	}
}
