package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// maxStrikes is how many batches in a row may fail while the broker answers, before their failed events count as refused.
const maxStrikes = 3

// failedRow is a row that could not be sent.
type failedRow struct {
	row
	event *core.Stored
	err   error
}

// isFinal reports whether another try would fail in the same way.
func (f failedRow) isFinal() bool {
	final := []error{provider.ErrTooLarge, provider.ErrRefused, provider.ErrUnsupported, errUnreadable}
	return slices.ContainsFunc(final, func(err error) bool { return errors.Is(f.err, err) })
}

func (f failedRow) timedOut() bool { return errors.Is(f.err, context.DeadlineExceeded) }

var errUnreadable = errors.New("cannot read the row")

// send sends rows, and deletes those that the broker took. It reports whether it got to the end of them.
//
// A wave has at most one event of each key. So an event that fails is never overtaken by the next of its key.
func (r *relay) send(ctx context.Context, rows []row) (finished bool, err error) {
	var sent []int64
	for len(rows) > 0 && err == nil {
		var wave []row
		wave, rows = splitWave(rows)
		ids, failed, untried := r.sendWave(ctx, wave)
		sent = append(sent, ids...)
		if len(ids) > 0 && ids[0] == wave[0].id && slices.ContainsFunc(failed, failedRow.timedOut) {
			// The broker may only be too slow for a whole wave. A row that is at fault will be the first of a later one.
			r.strikes = 0
			rows = wave
			break
		}
		rows = append(untried, rows...)
		err = r.judge(ctx, failed)
		for _, f := range failed {
			rows = slices.DeleteFunc(rows, func(later row) bool { return later.keyHash == f.keyHash })
		}
		if r.lease.isDue() {
			break // the relay may have been frozen, and another may have sent the rest
		}
	}
	if deleteErr := r.tables.deleteSent(ctx, sent); deleteErr != nil {
		err = errors.Join(err, fmt.Errorf("delete what was sent: %w", deleteErr))
	}
	if err == nil && len(sent) == 0 {
		r.strikes = 0
	}
	return len(rows) == 0, err
}

// splitWave returns the first row of each key, and the others.
func splitWave(rows []row) (wave, rest []row) {
	taken := make(map[int64]bool)
	rest = rows[:0]
	for _, r := range rows {
		if taken[r.keyHash] {
			rest = append(rest, r)
		} else {
			wave = append(wave, r)
		}
		taken[r.keyHash] = true
	}
	return wave, rest
}

// sendWave leaves rows untried where those before them have used up the time.
func (r *relay) sendWave(ctx context.Context, wave []row) (sent []int64, failed []failedRow, untried []row) {
	decoded := make([]core.Stored, len(wave))
	events := make([]*core.Stored, 0, len(wave))
	readable := make([]row, 0, len(wave))
	for i, row := range wave {
		if err := decodeRecord(row.record, &decoded[i]); err != nil {
			failed = append(failed, failedRow{row, &decoded[i], fmt.Errorf("%w: %w", errUnreadable, err)})
			continue
		}
		events = append(events, &decoded[i])
		readable = append(readable, row)
	}
	for i, err := range r.bus.SendStored(ctx, events) {
		switch {
		case err == nil:
			sent = append(sent, readable[i].id)
		case errors.Is(err, core.ErrNotTried):
			untried = append(untried, readable[i])
		default:
			failed = append(failed, failedRow{readable[i], events[i], err})
		}
	}
	return sent, failed, untried
}

// judge marks a wave's failed rows as refused, or returns an error so that they are tried again as they are.
func (r *relay) judge(ctx context.Context, failed []failedRow) error {
	i := slices.IndexFunc(failed, func(f failedRow) bool { return !f.isFinal() })
	if i < 0 {
		r.strikes = 0
		return r.refuse(ctx, failed)
	}
	r.strikes++
	if r.strikes < maxStrikes {
		return fmt.Errorf("send: %w", failed[i].err)
	}
	if err := r.checkBroker(ctx); err != nil {
		return err
	}
	return r.refuse(ctx, failed)
}
