package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// ErrBacklog is wrapped by the bus's Health where events are refused, or have waited longer than
// [MaxAge]. That concerns all instances alike, and a restart would not help.
var ErrBacklog = errors.New("events are held up in the outbox")

// Stats is what waits in the tables, for all instances together.
type Stats struct {
	// Backlog counts the events that are committed and not yet sent, and Age is that of the oldest.
	Backlog int64
	Age     time.Duration
	// Refused counts those of them that the broker would not take.
	Refused int64
	// Delayed counts the events that wait for their time.
	Delayed int64
}

// Stats counts the rows in the tables.
func (b *Box[Tx]) Stats(ctx context.Context) (Stats, error) {
	stats, _, err := b.tables.measure(ctx)
	if err == nil {
		err = b.tables.query(ctx, into(&stats.Delayed), "SELECT count(*) FROM evgen_delayed")
	}
	if err != nil {
		return Stats{}, fmt.Errorf("outbox: count: %w", err)
	}
	return stats, nil
}

// measure leaves out the delayed events, which may be millions. It also reports whether any key is held up.
func (t *tables) measure(ctx context.Context) (s Stats, held bool, err error) {
	const statement = `SELECT count(*), coalesce({now} - min(stored_at), 0),
		(SELECT count(*)` + fromRefused + `), (SELECT count(*) FROM evgen_outbox_refused) FROM evgen_outbox`
	var age, heldKeys int64
	err = t.query(ctx, into(&s.Backlog, &age, &s.Refused, &heldKeys), statement)
	s.Age = time.Duration(max(age, 0)) * time.Millisecond
	return s, heldKeys > 0, err
}

// watch measures the backlog and retries refused events, beside the sending, so that neither waits for the other.
func (r *relay) watch(ctx context.Context) {
	var shown Stats
	defer func() { r.show(shown, Stats{}) }()
	var measureAt time.Time
	for ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, stepTimeout)
		if started := time.Now(); started.After(measureAt) {
			shown = r.measure(limited, shown)
			// Counting a large backlog takes at most a fiftieth of the time.
			measureAt = started.Add(min(max(r.tables.lease/2, 50*time.Since(started)), time.Minute))
			r.reportUnlessStopping("remove old locks", r.tables.deleteLockRows(limited))
		}
		more := false
		if r.hasRefused.Load() {
			var err error
			more, err = r.retryRefused(limited)
			r.reportUnlessStopping("retry refused events", err)
		}
		cancel()
		if !more {
			providerkit.Sleep(ctx, choresEvery)
		}
	}
}

// measure updates the metrics and the health, and returns what they now show.
func (r *relay) measure(ctx context.Context, shown Stats) Stats {
	stats, held, err := r.tables.measure(ctx)
	r.reportUnlessStopping("measure", err)
	if err != nil {
		return shown
	}
	r.hasRefused.Store(held) // if a refusal is missed here, the next call finds it
	if !held {
		r.health.report("retry refused events", nil)
	}
	r.show(shown, stats)
	if stats.Refused > 0 || stats.Age > r.tables.maxAge {
		err = fmt.Errorf("%w: %d wait, the oldest for %v, and %d are refused", ErrBacklog, stats.Backlog, stats.Age.Round(time.Second), stats.Refused)
	}
	r.health.report("backlog", err)
	return stats
}

func (r *relay) reportUnlessStopping(part string, err error) {
	if r.stopping.Err() == nil {
		r.health.report(part, err)
	}
}

// show moves the gauges from one measurement to the next.
func (r *relay) show(old, now Stats) {
	series := r.bus.Series(metrics.Labels{Channel: metrics.OutboxChannel, Group: r.tables.prefix})
	series.Add(metrics.OutboxBacklog, now.Backlog-old.Backlog)
	series.Add(metrics.OutboxAge, int64(now.Age/time.Second-old.Age/time.Second))
	series.Add(metrics.OutboxRefused, now.Refused-old.Refused)
}

// Health implements [core.Task].
func (r *relay) Health() error { return r.health.err() }

// health holds the parts of a relay that do not work, and logs each once a minute.
type health struct {
	log *slog.Logger

	mu       sync.Mutex
	failing  map[string]error
	loggedAt map[string]time.Time
}

func (h *health) report(part string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		if h.failing[part] != nil {
			h.log.Info("the outbox works again", "part", part)
		}
		delete(h.failing, part)
		delete(h.loggedAt, part)
		return
	}
	if h.failing == nil {
		h.failing = map[string]error{}
		h.loggedAt = map[string]time.Time{}
	}
	h.failing[part] = err
	if time.Since(h.loggedAt[part]) > time.Minute {
		h.log.Error("the outbox is not working, and keeps trying", "part", part, "error", err)
		h.loggedAt[part] = time.Now()
	}
}

func (h *health) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var errs []error
	for _, part := range slices.Sorted(maps.Keys(h.failing)) {
		errs = append(errs, fmt.Errorf("outbox: %s: %w", part, h.failing[part]))
	}
	return errors.Join(errs...)
}
