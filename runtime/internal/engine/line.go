package engine

import (
	"context"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// A key whose events cannot be handled gets a line in the broker: see package waitlist.
// While a key has one, each new event joins its end. Once nothing blocks the line,
// its events are read back and handled in order, and when it is empty it is closed.

// Store is where a subscription's lines are kept.
type Store struct {
	provider.DeadLetterStore
	Channel *provider.Channel
	// Query selects the group's letters.
	Query provider.DeadLetterQuery
	// Owner has the channel, subscription and group of a letter of this consumer.
	Owner provider.DeadLetter
	// Position identifies the group's position, of which a group may have several on one channel.
	Position string
}

// lines is the engine's knowledge of the lines in the shards that it holds.
type lines struct {
	shards map[string]*shard
	// waiting counts their stored events that are still to be handled.
	waiting int
	// loadedBytes measures the bundles that are in memory.
	loadedBytes int
	// setAsideInOutage counts the events that were stored during the current pause.
	setAsideInOutage int
	pressureTimer    *time.Timer

	writer  writer
	scanner scanner
}

// shard is the keys that this instance holds under one lease.
type shard struct {
	name  string
	lease context.Context
	// loaded says that its lines have been read. Until then its events wait in arrivals.
	loaded   bool
	arrivals []*Job
	lines    map[string]*line
	// dying holds the lines for which a dead letter is being stored.
	dying  map[string]*Job
	tokens tokens
}

type line struct {
	id    string
	shard *shard
	// key is empty unless the line was opened while its key had jobs of its own. Its events then queue behind those.
	key string
	// address is that of one of its events.
	address string
	// blockers are the dead letters that it waits behind, by id.
	blockers map[string]*provider.DeadLetter
	// bundles are stored, in order. The first spent of them are handled, and wait to be deleted.
	bundles []*bundle
	spent   int
	// pending are held events that come after the bundles.
	pending []*Job
	// pendingSince is when pending last stopped being empty, or was last stored.
	pendingSince time.Time
	// toStore counts those that are to be stored although the line moves. overflow counts all that ever were.
	toStore, overflow int
	// nextNumber is the place of the first of them.
	nextNumber int64
	writing    bool

	// active counts its events that are in a queue.
	active int
	// stalled says that its first event fails. history is that event's, until it has a job again.
	stalled bool
	history *history
}

type bundle struct {
	waitlist.Bundle
	// events is nil unless the bundle is loaded.
	events []provider.Incoming
	// inherited says that an earlier instance may have died while it handled the bundle.
	inherited bool
	// saved is the count of done events that is stored.
	saved int
}

func (l *line) isBlocked() bool { return len(l.blockers) > 0 }

func (l *line) isGone() bool { return l.shard.lease.Err() != nil }

func (e *Engine) linePrefix() string { return providerkit.Digest(e.Store.Position)[:8] }

func (e *Engine) lineID(shard, key string) string {
	return e.linePrefix() + providerkit.Digest(e.Store.Position, shard, key)
}

// canJoinLine is false for an event with no order, and for one that was replayed from outside a line.
func (e *Engine) canJoinLine(j *Job) bool {
	return e.Store != nil && j.key != "" && !j.Delivery.Message().Replay
}

// joinLine reports whether a new job has to wait in its key's line, or for its shard to be read.
func (e *Engine) joinLine(j *Job) bool {
	if !e.canJoinLine(j) {
		return false
	}
	s := e.shardOf(j.Delivery)
	switch {
	case s == nil:
		return false // its lease has ended, so it will be dropped
	case !s.loaded:
		s.arrivals = append(s.arrivals, j)
		return true
	case len(s.lines) == 0:
		return false
	}
	l := s.lines[e.lineID(s.name, j.key)]
	if l == nil {
		return false
	}
	if len(l.pending) == 0 {
		l.pendingSince = time.Now()
	}
	l.pending = append(l.pending, j)
	e.advance(l)
	return true
}

// shardOf returns the shard of a delivery, and starts to read one that is new. It returns nil if the lease has ended.
func (e *Engine) shardOf(d provider.Delivery) *shard {
	name := d.Message().Shard
	lease := d.Lease()
	s := e.lines.shards[name]
	if s != nil && s.lease == lease {
		return s
	}
	if lease.Err() != nil {
		return nil
	}
	if s != nil && s.lease.Err() == nil {
		return s
	}
	s = &shard{name: name, lease: lease, lines: map[string]*line{}, dying: map[string]*Job{}}
	if e.lines.shards == nil {
		e.lines.shards = map[string]*shard{}
	}
	e.lines.shards[name] = s
	context.AfterFunc(lease, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.dropShard(s)
	})
	e.requestScan()
	return s
}

// dropShard forgets a shard whose lease has ended. Its next holder reads the lines from the broker.
func (e *Engine) dropShard(s *shard) {
	if e.lines.shards[s.name] == s {
		delete(e.lines.shards, s.name)
	}
	held := s.arrivals
	for _, l := range s.lines {
		held = append(held, l.pending...)
		l.pending = nil
		for _, b := range l.bundles {
			e.unload(b)
			e.addWaiting(-b.Left())
		}
		l.bundles = nil
		l.spent = 0
		if l.history != nil {
			e.outage.dismiss(l.history)
		}
	}
	for _, j := range held {
		e.forget(j)
	}
	s.arrivals = nil
	clear(s.lines)
	s.tokens.stopTimer()
}

func (s *shard) line(id string) *line {
	l := s.lines[id]
	if l == nil {
		l = &line{id: id, shard: s, blockers: map[string]*provider.DeadLetter{}, nextNumber: 1}
		s.lines[id] = l
	}
	return l
}

func (e *Engine) addWaiting(n int) {
	e.lines.waiting += n
	e.Series.Add(metrics.Waiting, int64(n))
}

func (e *Engine) blockedKeys() int {
	blocked := 0
	for _, s := range e.lines.shards {
		for _, l := range s.lines {
			if l.isBlocked() {
				blocked++
			}
		}
	}
	return blocked
}

func (e *Engine) advanceLines() {
	for _, s := range e.lines.shards {
		for _, l := range s.lines {
			e.advance(l)
		}
	}
}

// advance does whatever a line can do next.
func (e *Engine) advance(l *line) {
	if l.shard.lines[l.id] != l || l.isGone() {
		return
	}
	if e.needsWrite(l) {
		e.requestWrite(l)
	}
	if l.isBlocked() || l.active > 0 {
		return
	}
	switch {
	case l.spent < len(l.bundles) && e.stopping:
	case l.spent < len(l.bundles) && l.bundles[l.spent].events == nil:
		e.requestScan()
	case l.spent < len(l.bundles):
		e.scheduleBundle(l, l.bundles[l.spent])
	case l.spent == 0 && !l.writing:
		e.closeLine(l)
	}
}

// closeLine lets a key go on as usual.
func (e *Engine) closeLine(l *line) {
	delete(l.shard.lines, l.id)
	for i, j := range l.pending {
		if i == 0 && l.history != nil {
			j.history = l.history
		}
		e.enqueue(j)
	}
	l.pending = nil
	e.reviewTokens(l.shard)
}

// reservePlace returns the place of a job's dead letter, or the zero place if the key's later events go on.
func (e *Engine) reservePlace(j *Job) provider.Place {
	if !e.BlockKeys {
		return provider.Place{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if stored, ok := j.Delivery.(*storedEvent); ok {
		l := stored.line
		l.shard.dying[l.id] = j
		return provider.Place{Line: l.id, Shard: l.shard.name, Number: stored.number}
	}
	if !e.canJoinLine(j) {
		return provider.Place{}
	}
	s := e.shardOf(j.Delivery)
	if s == nil {
		return provider.Place{}
	}
	id := e.lineID(s.name, j.key)
	s.dying[id] = j
	return provider.Place{Line: id, Shard: s.name}
}

// releasePlace follows the storing of a job's dead letter. If that blocks the key, the jobs behind j go to its line.
func (e *Engine) releasePlace(j *Job, blocker *provider.DeadLetter) {
	if j.history == nil || j.history.letter == nil || !e.BlockKeys || e.Store == nil || j.key == "" {
		return
	}
	s := e.lines.shards[j.Delivery.Message().Shard]
	if s == nil {
		return
	}
	id := e.lineID(s.name, j.key)
	if stored, ok := j.Delivery.(*storedEvent); ok {
		id = stored.line.id
	}
	if s.dying[id] != j {
		return
	}
	delete(s.dying, id)
	if len(s.tokens.releases) > 0 {
		e.requestScan()
	}
	if blocker == nil {
		return
	}
	l := s.line(id)
	l.address = blocker.Message.Address
	l.blockers[blocker.ID] = &provider.DeadLetter{Position: blocker.Position, PublishedAt: blocker.PublishedAt}
	e.returnToLine(l, e.takeFollowers(j, e.sameShardAs(s)))
	for _, b := range l.bundles {
		e.unload(b)
	}
	e.advance(l)
	e.reviewTokens(s)
}

// sameShardAs accepts the jobs that belong in a line of s. One key may also come by another partition, or as a replay.
func (e *Engine) sameShardAs(s *shard) func(*Job) bool {
	return func(j *Job) bool {
		_, stored := j.Delivery.(*storedEvent)
		return stored || e.canJoinLine(j) && j.Delivery.Message().Shard == s.name && !j.leaseEnded()
	}
}

// returnToLine takes jobs that have left their queue. Those that came from the line are still stored in it.
func (e *Engine) returnToLine(l *line, jobs []*Job) {
	var held []*Job
	for _, j := range jobs {
		if _, stored := j.Delivery.(*storedEvent); stored {
			e.forget(j)
		} else {
			held = append(held, j)
		}
	}
	l.pending = slices.Concat(held, l.pending)
}
