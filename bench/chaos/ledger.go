package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// The ledger is a file of JSON lines that the publisher and every worker append to.
// An entry is one write, so the file's order is the order in which things happened.
// It uses nothing of the code under test.

// action is what an entry records.
type action string

const (
	confirmed action = "confirmed" // the event's publish returned success
	connected action = "connected" // a worker has reached the broker
	started   action = "started"   // a handler was called
	failed    action = "failed"    // it returned an error
	handled   action = "handled"   // it succeeded
	purged    action = "purged"    // its dead letter is about to be purged
)

type entry struct {
	At     time.Time `json:"at"`
	Action action    `json:"action"`
	Worker int       `json:"worker,omitempty"`
	Number int       `json:"number"`
	// Key is empty for an event that is promised no order.
	Key     string          `json:"key,omitempty"`
	Fate    fate            `json:"fate,omitempty"`
	Attempt int             `json:"attempt,omitempty"`
	Reason  provider.Reason `json:"reason,omitempty"`

	// repeat is set on reading, if the event had been handled before this entry.
	repeat bool
}

// ledgerWriter appends to a ledger.
type ledgerWriter struct{ file *os.File }

func newLedgerWriter(path string) ledgerWriter {
	return ledgerWriter{must.Get(os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))}
}

func (w ledgerWriter) record(e entry) {
	e.At = time.Now()
	must.Do(json.NewEncoder(w.file).Encode(e))
}

// ledger follows the file. Each query first reads what has been appended.
type ledger struct {
	ledgerWriter
	source *os.File

	mu     sync.Mutex
	reader *bufio.Reader
	// line holds the start of an entry whose end has not been read yet.
	line    []byte
	entries []entry
	// confirmed has the fate of each confirmed event, by number.
	confirmed map[int]fate
	handled   map[int]bool
	purged    letters
}

func newLedger(path string) *ledger {
	l := &ledger{ledgerWriter: newLedgerWriter(path), confirmed: map[int]fate{}, handled: map[int]bool{}, purged: letters{}}
	l.source = must.Get(os.Open(path))
	l.reader = bufio.NewReader(l.source)
	return l
}

func (l *ledger) close() { must.Do(l.file.Close(), l.source.Close()) }

// catchUp must be called with the lock held.
func (l *ledger) catchUp() {
	for {
		text, err := l.reader.ReadBytes('\n')
		l.line = append(l.line, text...)
		if errors.Is(err, io.EOF) {
			return
		}
		var e entry
		must.Do(err, json.Unmarshal(lastEntry(l.line), &e))
		l.line = l.line[:0]
		e.repeat = l.handled[e.Number]
		l.entries = append(l.entries, e)
		switch e.Action {
		case confirmed:
			l.confirmed[e.Number] = e.Fate
		case handled:
			l.handled[e.Number] = true
		case purged:
			l.purged[e.Number] = e.Reason
		}
	}
}

// lastEntry drops the start of an entry that was never finished. SIGKILL can end a write at the edge
// of a page, and the next entry then follows on the same line. The killed process did nothing after it.
func lastEntry(line []byte) []byte { return line[max(bytes.LastIndex(line, []byte(`{"at":`)), 0):] }

// count returns how many different events have been handled.
func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return len(l.handled)
}

// all returns the entries so far, which the caller must not change.
func (l *ledger) all() []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.entries
}

// since returns the entries of an action from a time on.
func (l *ledger) since(from time.Time, a action) []entry {
	var found []entry
	for _, e := range l.all() {
		if e.Action == a && !e.At.Before(from) {
			found = append(found, e)
		}
	}
	return found
}

// has reports whether a worker has recorded an action.
func (l *ledger) has(worker int, a action) bool {
	all := l.all()
	for i := len(all) - 1; i >= 0; i-- {
		if all[i].Worker == worker && all[i].Action == a {
			return true
		}
	}
	return false
}

// caughtUp reports whether each event that was confirmed before a time has been handled.
func (l *ledger) caughtUp(to time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	for _, e := range l.entries {
		if e.Action == confirmed && e.At.Before(to) && !l.handled[e.Number] {
			return false
		}
	}
	return true
}

// open counts the events below a number that are neither handled nor purged.
func (l *ledger) open(below int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	open := 0
	for number := range below {
		if !l.handled[number] && l.purged[number] == "" {
			open++
		}
	}
	return open
}

// longestPause returns the longest time, from a time until now, in which no new event was handled.
func (l *ledger) longestPause(from time.Time) time.Duration {
	var longest time.Duration
	last := from
	for _, e := range l.since(from, handled) {
		if !e.repeat {
			longest = max(longest, e.At.Sub(last))
			last = e.At
		}
	}
	return max(longest, time.Since(last)).Round(time.Millisecond)
}
