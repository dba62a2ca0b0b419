// Package waitlist is the stored form of events that wait behind a dead letter or a long retry.
//
// The waiting events of one key are its line. They are kept among the dead letters,
// in records with the reason [provider.ReasonWaiting], so that every provider that
// keeps letters keeps them too. A letter with a place in a line blocks that line.
package waitlist

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const recordMagic = "evgen-waiting/1\n"

// Header is the first line of a record. A record is a bundle of events, or else
// says how far the handling of a bundle has come.
type Header struct {
	// Events is the number of events in a bundle. The record's place is that of the first.
	Events int `json:"events,omitempty"`
	// Replay says that the bundle holds a replayed dead letter.
	Replay bool `json:"replay,omitempty"`

	// Bundle is the id of the bundle whose progress this is. Of several such records, the highest Serial counts.
	Bundle string `json:"bundle,omitempty"`
	Serial int    `json:"serial,omitempty"`
	// Done counts its events that are handled. Crashes is the crash count of the next.
	Done    int `json:"done,omitempty"`
	Crashes int `json:"crashes,omitempty"`
}

// NewBundle returns the record that holds events. owner gives the consumer and the place.
func NewBundle(owner provider.DeadLetter, events []*provider.Incoming) (*provider.DeadLetter, error) {
	return newBundle(owner, providerkit.Digest(rand.Text()), Header{Events: len(events)}, events)
}

// NewReplay returns the record that puts a dead letter's event back at its place in its line.
// It is the same each time, so that a replay which was cut short can be repeated.
func NewReplay(l *provider.DeadLetter) (*provider.DeadLetter, error) {
	event := &provider.Incoming{Message: l.Message, Time: l.PublishedAt}
	return newBundle(*l, providerkit.Digest("replay", l.ID), Header{Events: 1, Replay: true}, []*provider.Incoming{event})
}

func newBundle(owner provider.DeadLetter, id string, h Header, events []*provider.Incoming) (*provider.DeadLetter, error) {
	record := newRecord(owner, id, h)
	record.Message.Address = events[0].Address
	for _, in := range events {
		var err error
		record.Message.Body, err = AppendEvent(record.Message.Body, in)
		if err != nil {
			return nil, err
		}
	}
	return record, nil
}

// NewProgress returns the record of a bundle's progress.
func NewProgress(owner provider.DeadLetter, h Header) *provider.DeadLetter {
	return newRecord(owner, providerkit.Digest(rand.Text()), h)
}

func newRecord(owner provider.DeadLetter, id string, h Header) *provider.DeadLetter {
	line, _ := json.Marshal(h) // it holds only numbers and text
	return &provider.DeadLetter{
		ID: id, Channel: owner.Channel, Subscription: owner.Subscription, Group: owner.Group,
		Reason: provider.ReasonWaiting, Place: owner.Place, DeadAt: time.Now(),
		Message: provider.Message{Address: owner.Message.Address, Body: fmt.Appendf(nil, "%s%s\n", recordMagic, line)},
	}
}

// ReadHeader returns a record's header.
func ReadHeader(record *provider.DeadLetter) (Header, error) {
	h, _, err := split(record)
	return h, err
}

func split(record *provider.DeadLetter) (h Header, events []byte, err error) {
	rest, ok := bytes.CutPrefix(record.Message.Body, []byte(recordMagic))
	if !ok {
		return h, nil, fmt.Errorf("the record %s of waiting events is damaged, or needs a newer evgen", record.ID)
	}
	line, events, _ := bytes.Cut(rest, []byte("\n"))
	if err := json.Unmarshal(line, &h); err != nil {
		return h, nil, damaged(record, err)
	}
	return h, events, nil
}

// ReadEvents returns the events of a bundle.
func ReadEvents(record *provider.DeadLetter) ([]provider.Incoming, error) {
	h, rest, err := split(record)
	if err != nil {
		return nil, err
	}
	var events []provider.Incoming
	for len(events) < h.Events {
		var event provider.Incoming
		event, rest, err = CutEvent(rest)
		if err != nil {
			return nil, damaged(record, err)
		}
		event.Shard = record.Place.Shard
		event.Replay = h.Replay
		events = append(events, event)
	}
	return events, nil
}

// AppendEvent appends an event as its length and then a dead letter of it, which keeps every byte of the message.
func AppendEvent(dst []byte, in *provider.Incoming) ([]byte, error) {
	data, err := (&provider.DeadLetter{Message: in.Message, Position: in.Position, PublishedAt: in.Time}).MarshalBinary()
	if err != nil {
		return dst, err
	}
	dst = binary.AppendUvarint(dst, uint64(len(data)))
	return append(dst, data...), nil
}

// CutEvent reads the event that [AppendEvent] wrote at the start of data.
func CutEvent(data []byte) (event provider.Incoming, rest []byte, err error) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return event, nil, errors.New("an event is cut short")
	}
	end := n + int(size)
	var l provider.DeadLetter
	if err := l.UnmarshalBinary(data[n:end]); err != nil {
		return event, nil, err
	}
	return provider.Incoming{Message: l.Message, Position: l.Position, Time: l.PublishedAt, Deliveries: 1}, data[end:], nil
}

func damaged(record *provider.DeadLetter, cause error) error {
	return fmt.Errorf("the record %s of waiting events is damaged: %w", record.ID, cause)
}
