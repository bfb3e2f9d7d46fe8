package state

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

func testFirings(p place) {
	stores, ctx, slot := []*Store{p.open(), p.open()}, p.Context(), time.Unix(2e9, 0)
	answers, fresh := make([]string, 8), make([]bool, 8)
	together(8, func(i int) {
		d := draft("w", func(r *Run) { r.Firing, r.Slot = "cron slot", slot })
		got(0, stores[i%2].Fire(ctx, "w", func(f *Firings) error {
			run, isNew, err := f.Add(d)
			answers[i], fresh[i] = run.ID, isNew
			return err
		}))
	})
	s := stores[0]
	recorded := ids(got(s.Runs(ctx, Filter{})))
	p.equal(len(recorded), 1)
	for i, id := range answers {
		p.equal(id, recorded[0])
		if fresh[i] {
			recorded = append(recorded, id)
		}
	}
	p.equal(len(recorded), 2) // one caller was told that it was new

	changedMind := errors.New("changed its mind")
	p.is(s.Fire(ctx, "w", func(f *Firings) error { return errors.Join(f.Withdraw(recorded[0]), changedMind) }), changedMind)
	p.ok(s.Fire(ctx, "w", func(f *Firings) error {
		going, _, err := f.Going()
		p.equal(going.ID, recorded[0])
		p.equal(string(got(f.After(slot.Add(-time.Second)))[0].Request), "{}")
		p.equal(len(got(f.After(slot))), 0)
		return errors.Join(err, f.Withdraw(going.ID))
	}))
	p.equal(len(got(s.Runs(ctx, Filter{}))), 0)
}

func (p place) files(s *Store, workflow string) (files []File) {
	p.ok(s.Fire(p.Context(), workflow, func(f *Firings) (err error) {
		files, err = f.Files("here")
		return err
	}))
	return files
}

func testTriggerMemory(p place) {
	s, ctx := p.open(), p.Context()
	cursor, file := Cursor{"w", "@daily", "here:w.yaml", time.Unix(1e9, 0), time.Unix(2e9, 0)}, File{"here", "/in/a", "v2", 1}
	p.ok(s.Fire(ctx, "w", func(f *Firings) error {
		return errors.Join(f.SetCursors([]Cursor{{Schedule: "old"}}), f.SetCursors([]Cursor{cursor}),
			f.SetFile(File{"here", "/in/a", "v1", 0}), f.SetFile(file), f.SetFile(File{Host: "there", Path: "/in/\xff"}), f.SetNote("pause", "yes"))
	}))
	p.equal(got(s.Cursors(ctx)), []Cursor{cursor})
	if s.Clustered() {
		p.equal(p.files(s, "w"), []File{file})
	} else {
		p.equal(p.files(s, "w"), []File{file, {Host: "here", Path: "/in/\xff"}})
	}
	p.equal(got(s.Note(ctx, "pause", "w")), "yes")

	// A path may be longer than an entry of a PostgreSQL index.
	var path strings.Builder
	for path.Len() < 4000 {
		path.WriteString("/" + NewID()[7:])
	}
	long := func(r *Run) { r.Firing = "file " + path.String() }
	p.add(s, "w", long)
	p.add(s, "w", long)
	p.equal(len(got(s.Runs(ctx, Filter{}))), 1)
	for _, version := range []string{"v1", "v2"} {
		p.ok(s.Fire(ctx, "long", func(f *Firings) error { return f.SetFile(File{"here", path.String(), version, 0}) }))
	}
	p.equal(p.files(s, "long"), []File{{"here", path.String(), "v2", 0}})
}

func increment(old string) (string, error) {
	count, _ := strconv.Atoi(old)
	return strconv.Itoa(count + 1), nil
}

func testNotes(p place) {
	stores, ctx := []*Store{p.open(), p.open()}, p.Context()
	together(20, func(i int) { got(0, stores[i%2].UpdateNote(ctx, "topic", "count", increment)) })
	s := stores[0]
	p.ok(s.SetNote(ctx, "topic", "gone", "soon"))
	p.ok(s.SetNote(ctx, "topic", "gone", ""))
	p.equal(got(s.Notes(ctx, "topic")), map[string]string{"count": "20"})
}
