package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hermes/hermes/internal/retry"
	"github.com/hermes/hermes/runner/dataset"
	"github.com/hermes/hermes/state"
)

// due reports whether a row, with its record from before a resume, is to be run.
func (b *batchRun) due(row dataset.Row, earlier *state.Run) bool {
	return (b.Limit == 0 || row.Number <= b.Limit) && (earlier == nil || earlier.Status.Resumable())
}

// eachRow visits the rows up to the limit, or until visit returns false. Past that it goes on with those that
// have a record from before a resume, so that no result is lost. It fails at a row that is not the one recorded.
// It returns the ids of the bad rows that have since been removed from the dataset's end.
func (b *batchRun) eachRow(ctx context.Context, rows *dataset.Reader, visit func(dataset.Row, *state.Run) bool) (removed []string, err error) {
	var page []state.Run
	for more, wanted, number := b.Earlier != nil, true, 1; ; number++ {
		if len(page) == 0 && more {
			if page, err = b.store.Rows(context.WithoutCancel(ctx), b.id, number-1, 500); err != nil {
				return nil, err
			}
			more = len(page) > 0
		}
		if wanted = wanted && (b.Limit == 0 || number <= b.Limit); !wanted && !more {
			return removed, nil
		}
		row, err := rows.Next()
		switch {
		case errors.Is(err, io.EOF) && more && rejected(page[0]):
			removed, number, page = append(removed, page[0].ID), page[0].Row, page[1:]
			continue
		case errors.Is(err, io.EOF) && more:
			return nil, b.changed("the dataset", fmt.Sprintf(": it ends before row %d", page[0].Row))
		case errors.Is(err, io.EOF), err != nil && ctx.Err() != nil && !more: // Ctrl-C ends the wait on a pipe
			return removed, nil
		case err != nil:
			return nil, err
		}
		var earlier *state.Run
		if more && page[0].Row == row.Number {
			if earlier, page = &page[0], page[1:]; !rejected(*earlier) && earlier.RowHash != row.Hash() {
				return nil, b.changed("the dataset", fmt.Sprintf(": row %d (line %d) is not the one that ran", row.Number, row.Line))
			}
		}
		if wanted || earlier != nil {
			wanted = visit(row, earlier) && wanted
		}
	}
}

// feed runs the rows side by side and hands on their results in order. Its error says why some result was not.
func (b *batchRun) feed(ctx context.Context) error {
	type job struct {
		row      dataset.Row
		earlier  *state.Run
		done     chan rowOutcome
		underWay func()
	}
	// The window bounds memory: a slow row holds back only the rows that far behind it.
	jobs, window := make(chan job), make(chan chan rowOutcome, max(1024, 2*b.Concurrency))
	var workers, writer sync.WaitGroup
	var lost error
	writer.Go(func() {
		for done := range window {
			if o := <-done; lost == nil {
				lost = b.fail(b.handOn(ctx, o))
			}
		}
	})
	// A row gives up its place while its ending is committed, so there are more workers than places.
	places, crew := make(chan struct{}, b.Concurrency), b.Concurrency+min(b.Concurrency, 64)
	work := func() {
		for j := range jobs {
			makeWay := sync.OnceFunc(func() { <-places })
			result, ran, err := b.runRow(ctx, j.row, j.earlier, rowSignals{underWay: j.underWay, makeWay: makeWay})
			j.underWay()
			if result.Report != nil {
				b.count(result, j.earlier, ran)
			}
			o := rowOutcome{RowResult: result, err: b.fail(err)}
			if len(window) > 2*crew {
				o.shelve()
			}
			j.done <- o
			makeWay()
		}
	}
	var started int
	ramp := newRamp()
	var nextStart time.Time
	removed, err := b.eachRow(ctx, b.Rows, func(row dataset.Row, earlier *state.Run) bool {
		starts := b.due(row, earlier) && b.mayStart(ctx)
		if !starts && earlier == nil {
			return false
		}
		if starts && b.Rate > 0 {
			_ = retry.Sleep(ctx, time.Until(nextStart)) // the worker looks at ctx
			defer func() { nextStart = b.startAfter(nextStart) }()
		}
		j := job{row, earlier, make(chan rowOutcome, 1), func() {}}
		if started++; started <= crew {
			j.underWay = ramp.enter()
			workers.Go(work)
		}
		window <- j.done
		places <- struct{}{}
		jobs <- j
		return true
	})
	close(jobs)
	close(window)
	workers.Wait()
	writer.Wait()
	for _, id := range removed {
		err = cmp.Or(err, b.store.Fire(context.WithoutCancel(ctx), id, func(f *state.Firings) error { return f.Withdraw(id) }))
	}
	return cmp.Or(lost, b.fail(err))
}

// startAfter returns when a row may start, given when the one that has just started was due.
// It makes up for a timer that is a little late, but never for time spent waiting on other rows.
func (b *batchRun) startAfter(due time.Time) time.Time {
	const slack = 5 * time.Millisecond
	if time.Since(due) > slack {
		due = time.Now()
	}
	return due.Add(retry.Seconds(1 / b.Rate))
}

// mayStart is asked for each row that is due. Once it has said no, it always does; rows in flight finish.
func (b *batchRun) mayStart(ctx context.Context) bool {
	overBudget := b.checkBatchBudget(ctx, b.id, b.Request.BatchBudget)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.halt = cmp.Or(b.halt, overBudget)
	b.cutShort = b.halt != nil
	return !b.cutShort && ctx.Err() == nil
}

// fail stops the batch if there is an error, and returns that.
func (b *batchRun) fail(err error) error {
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.halt, b.cutShort = cmp.Or(b.halt, err), true
	}
	return err
}
