package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// scanner reads the group's dead letters. A store can only be gone through from
// its start, so one scan does all that any line needs at the time.
type scanner struct {
	wanted, working bool
	// starved says that the last plan used up the room for bundles, so a line may be waiting for some.
	starved bool
}

const (
	// maxLoadedBytes bounds the bundles that are read back and in memory.
	maxLoadedBytes = provider.MaxPendingBytes / 2
	partScan       = "reading the group's dead letters"
)

// scan is the work of one pass through the store, and what it found.
type scan struct {
	// shards are new, so all their lines are wanted.
	shards   []*shard
	releases map[*shard][]release
	// toLoad and toDelete hold records by id.
	toLoad   map[string]*bundle
	toDelete map[string]bool
	// spent counts, for each line, the bundles that are in toDelete.
	spent map[*line]int

	index  waitlist.Index
	events map[*bundle][]provider.Incoming
}

func (e *Engine) requestScan() {
	s := &e.lines.scanner
	s.wanted = true
	if !s.working {
		s.working = true
		go e.scanWhileWanted()
	}
}

func (e *Engine) scanWhileWanted() {
	var pause providerkit.Backoff
	for s := e.planScan(); s != nil; s = e.planScan() {
		began := time.Now()
		err := e.readStore(s)
		e.mu.Lock()
		if err == nil {
			e.applyScan(s)
		} else {
			e.lines.scanner.wanted = true
		}
		again := e.lines.scanner.wanted && !e.stopping
		e.mu.Unlock()

		switch {
		case err != nil && e.life.Err() == nil:
			e.Monitor.Failing(partScan, err)
			pause.Wait(e.life)
		case again:
			// Leave the store to others for a while. On some brokers one reader at a time has it.
			providerkit.Sleep(e.life, time.Since(began)/4)
		}
		if err == nil {
			pause = providerkit.Backoff{}
			e.Monitor.Working(partScan)
		}
	}
}

// planScan returns nil, and lets the scanner end, if there is nothing to do.
func (e *Engine) planScan() *scan {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &scan{releases: map[*shard][]release{}, toLoad: map[string]*bundle{}, toDelete: map[string]bool{}, spent: map[*line]int{}}
	var hungry []*line
	for _, sh := range e.lines.shards {
		if !sh.loaded {
			s.shards = append(s.shards, sh)
		}
		s.planReleases(sh)
		for _, l := range sh.lines {
			s.planDeletes(l)
			if !l.isBlocked() && l.spent < len(l.bundles) && !e.stopping {
				hungry = append(hungry, l)
			}
		}
	}
	roomLeft := s.planLoads(hungry, maxLoadedBytes-e.lines.loadedBytes)
	e.lines.scanner.starved = roomLeft <= 0

	e.lines.scanner.wanted = false
	if e.life.Err() != nil || len(s.shards)+len(s.releases)+len(s.toLoad)+len(s.toDelete) == 0 {
		e.lines.scanner.working = false
		e.Monitor.Working(partScan)
		return nil
	}
	return s
}

func (s *scan) planReleases(sh *shard) {
	for _, r := range sh.tokens.releases {
		// A letter can be released before its line has heard that it is stored.
		if sh.dying[r.Line] == nil {
			s.releases[sh] = append(s.releases[sh], r)
			s.toDelete[r.Letter] = true
		}
	}
}

func (s *scan) planDeletes(l *line) {
	for _, b := range l.bundles[:l.spent] {
		s.spent[l]++
		s.toDelete[b.ID] = true
		for _, id := range b.ProgressIDs {
			s.toDelete[id] = true
		}
	}
}

// planLoads shares out the room among the lines that move. Each gets its next bundle before any gets more.
func (s *scan) planLoads(hungry []*line, room int) (roomLeft int) {
	for ahead := 0; len(hungry) > 0 && room > 0; ahead++ {
		hungry = slices.DeleteFunc(hungry, func(l *line) bool {
			next := l.spent + ahead
			if room <= 0 || next >= len(l.bundles) || ahead > 0 && l.stalled {
				return true
			}
			if b := l.bundles[next]; b.events == nil {
				s.toLoad[b.ID] = b
				room -= b.Size
			}
			return false
		})
	}
	return room
}

func (e *Engine) readStore(s *scan) (err error) {
	ctx, cancel := context.WithCancel(e.life)
	defer cancel()
	// A store that has stopped answering must not hold up the group for ever.
	watchdog := time.AfterFunc(storeTimeout, cancel)
	defer watchdog.Stop()

	s.events = map[*bundle][]provider.Incoming{}
	deletes := newDeleter(ctx, e.Store)
	defer func() { err = cmp.Or(err, deletes.wait()) }()
	prefix := e.linePrefix()
	deleted := map[string]bool{}
	for l, err := range e.Store.DeadLetters(ctx, e.Store.Query) {
		watchdog.Reset(storeTimeout)
		switch {
		case errors.Is(err, provider.ErrUnsupported):
			return nil // such a broker has no lines
		case err != nil || !strings.HasPrefix(l.Place.Line, prefix):
		case s.toDelete[l.ID]:
			deleted[l.ID] = true
			err = deletes.add(l)
		default:
			err = s.readRecord(l)
		}
		if err != nil {
			return err
		}
		// The oldest bundles come first, so a long line is not read to its end for each of them.
		if !s.needsIndex() && len(deleted) == len(s.toDelete) && len(s.events) == len(s.toLoad) {
			return deletes.wait() // within the listing, where some stores delete most cheaply
		}
	}
	return nil
}

// needsIndex reports whether the scan must see every record.
func (s *scan) needsIndex() bool { return len(s.shards)+len(s.releases) > 0 }

func (s *scan) readRecord(l *provider.DeadLetter) error {
	if b := s.toLoad[l.ID]; b != nil {
		events, err := waitlist.ReadEvents(l)
		if err != nil {
			return err
		}
		s.events[b] = events
	}
	return s.index.Add(l)
}

func (e *Engine) applyScan(s *scan) {
	for l, n := range s.spent {
		if !l.isGone() {
			l.bundles = slices.Delete(l.bundles, 0, n)
			l.spent -= n
		}
	}
	for _, sh := range s.shards {
		e.loadShard(sh, &s.index)
	}
	for sh, releases := range s.releases {
		e.applyReleases(sh, releases, &s.index)
	}
	for _, sh := range e.lines.shards {
		if sh.lease.Err() != nil {
			continue
		}
		for _, l := range sh.lines {
			e.applyLoads(l, s)
			e.advance(l)
		}
		if sh.loaded {
			arrivals := sh.arrivals
			sh.arrivals = nil
			for _, j := range arrivals {
				e.admit(j)
			}
			e.reviewTokens(sh)
		}
	}
}

func (e *Engine) loadShard(sh *shard, index *waitlist.Index) {
	if sh.lease.Err() != nil {
		return
	}
	sh.loaded = true
	for id, stored := range index.Lines() {
		if stored.Shard != sh.name {
			continue
		}
		l := sh.line(id)
		for _, letter := range stored.Blockers {
			l.address = letter.Message.Address
			l.nextNumber = max(l.nextNumber, letter.Place.Number+1)
			if e.BlockKeys {
				l.blockers[letter.ID] = letter
			}
		}
		for _, b := range stored.Bundles() {
			e.adopt(l, b).inherited = !l.isBlocked()
		}
	}
}

func compareBundles(a, b *bundle) int { return waitlist.Compare(&a.Bundle, &b.Bundle) }

// adopt puts a bundle that a scan has found at its place in a line.
func (e *Engine) adopt(l *line, found *waitlist.Bundle) *bundle {
	b := &bundle{Bundle: *found, saved: found.Done}
	at := l.spent
	if b.Left() == 0 {
		l.spent++
		e.requestScan()
	} else {
		// A bundle that has started stays first.
		at += min(l.active, 1)
		further, _ := slices.BinarySearchFunc(l.bundles[at:], b, compareBundles)
		at += further
		l.address = b.Address
	}
	l.bundles = slices.Insert(l.bundles, at, b)
	l.nextNumber = max(l.nextNumber, b.First+int64(b.Events))
	e.addWaiting(b.Left())
	return b
}

// applyReleases unblocks lines, and puts the events that were replayed at their front.
func (e *Engine) applyReleases(sh *shard, releases []release, index *waitlist.Index) {
	if sh.lease.Err() != nil {
		return
	}
	done := map[provider.Delivery]bool{}
	for _, r := range releases {
		done[r.delivery] = true
		e.keepToken(sh, r.delivery)
		if l := sh.lines[r.Line]; l != nil {
			delete(l.blockers, r.Letter)
			// A replay that came late was put behind the bundle that had started.
			slices.SortStableFunc(l.bundles[l.spent+min(l.active, 1):], compareBundles)
		}
		stored := index.Lines()[r.Line]
		if stored == nil {
			continue
		}
		for _, found := range stored.Bundles() {
			if !found.Replay {
				continue
			}
			if sh.lines[r.Line] == nil { // the letter was released twice, and its key has gone on
				sh.line(r.Line).key = e.queuedKeyOf(sh, r.Line)
			}
			if l := sh.line(r.Line); !slices.ContainsFunc(l.bundles, func(b *bundle) bool { return b.ID == found.ID }) {
				e.adopt(l, found)
			}
		}
	}
	sh.tokens.releases = slices.DeleteFunc(sh.tokens.releases, func(r release) bool { return done[r.delivery] })
}

// queuedKeyOf returns the key of a line, or "" if that has no jobs.
func (e *Engine) queuedKeyOf(sh *shard, id string) string {
	for key := range e.newest {
		if e.lineID(sh.name, key) == id {
			return key
		}
	}
	return ""
}

// applyLoads gives a line the events that were read for it. A bundle that is no longer stored was purged.
func (e *Engine) applyLoads(l *line, s *scan) {
	left := slices.DeleteFunc(l.bundles[l.spent:], func(b *bundle) bool {
		if s.toLoad[b.ID] != b {
			return false
		}
		events, found := s.events[b]
		if !found {
			e.addWaiting(-b.Left())
		} else if !l.isBlocked() {
			e.load(b, events)
		}
		return !found
	})
	l.bundles = l.bundles[:l.spent+len(left)]
}
