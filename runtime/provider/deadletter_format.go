package provider

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	letterMagic   = "evgen-dead-letter/"
	letterVersion = "1"
	// waitingVersion keeps a release that knows no waiting events from purging them as letters.
	waitingVersion = "2"
)

// storedLetter is the second line of format 1. What came from the wire is held
// as bytes, since a key or header need not be UTF-8.
type storedLetter struct {
	ID            string      `json:"id"`
	Channel       string      `json:"channel"`
	Subscription  string      `json:"subscription"`
	Group         string      `json:"group"`
	EventID       string      `json:"eventId,omitempty"`
	Type          string      `json:"type,omitempty"`
	Reason        Reason      `json:"reason"`
	Error         string      `json:"error"`
	Attempts      int         `json:"attempts"`
	PublishedAt   time.Time   `json:"publishedAt,omitzero"`
	FirstFailedAt time.Time   `json:"firstFailedAt,omitzero"`
	DeadAt        time.Time   `json:"deadAt,omitzero"`
	Partition     int32       `json:"partition,omitempty"`
	Sequence      uint64      `json:"sequence,omitempty"`
	Address       string      `json:"address"`
	ContentType   string      `json:"contentType,omitempty"`
	ReplyTo       string      `json:"replyTo,omitempty"`
	CorrelationID []byte      `json:"correlationId,omitempty"`
	Key           []byte      `json:"key,omitempty"`
	Headers       [][2][]byte `json:"headers,omitempty"`
	Tombstone     bool        `json:"tombstone,omitempty"`
	Native        []byte      `json:"native,omitempty"`
	Line          string      `json:"line,omitempty"`
	Shard         string      `json:"shard,omitempty"`
	Number        int64       `json:"number,omitempty"`
	Size          int         `json:"size"`
}

// storedNative is a [Message.Native] that was read from a letter.
type storedNative string

func (n storedNative) MarshalBinary() ([]byte, error) { return []byte(n), nil }

// MarshalBinary returns the letter as every provider stores it: a line with the
// format's version, a line of JSON, then the original body.
func (l *DeadLetter) MarshalBinary() ([]byte, error) {
	m := &l.Message
	s := storedLetter{
		ID: l.ID, Channel: l.Channel, Subscription: l.Subscription, Group: l.Group,
		EventID: l.EventID, Type: l.Type, Reason: l.Reason, Error: l.Error, Attempts: l.Attempts,
		PublishedAt: l.PublishedAt.UTC(), FirstFailedAt: l.FirstFailedAt.UTC(), DeadAt: l.DeadAt.UTC(),
		Partition: l.Position.Partition, Sequence: l.Position.Sequence,
		Address: m.Address, ContentType: m.ContentType, ReplyTo: m.ReplyTo,
		CorrelationID: []byte(m.CorrelationID), Key: []byte(m.Key), Tombstone: m.Tombstone, Size: len(m.Body),
		Line: l.Place.Line, Shard: l.Place.Shard, Number: l.Place.Number,
	}
	// A broker may pass on any time that a producer claims, and JSON holds only these years.
	if year := s.PublishedAt.Year(); year < 0 || year > 9999 {
		s.PublishedAt = time.Time{}
	}
	for _, h := range m.Headers {
		s.Headers = append(s.Headers, [2][]byte{[]byte(h.Name), []byte(h.Value)})
	}
	if m.Native != nil {
		var err error
		s.Native, err = m.Native.MarshalBinary()
		if err != nil {
			return nil, fmt.Errorf("dead letter %s: %w", l.ID, err)
		}
	}
	line, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("dead letter %s: %w", l.ID, err)
	}
	version := letterVersion
	if l.Reason == ReasonWaiting {
		version = waitingVersion
	}
	return bytes.Join([][]byte{[]byte(letterMagic + version), line, m.Body}, []byte("\n")), nil
}

// UnmarshalBinary reads what [DeadLetter.MarshalBinary] wrote.
func (l *DeadLetter) UnmarshalBinary(data []byte) error {
	parts := bytes.SplitN(data, []byte("\n"), 3)
	version, ok := bytes.CutPrefix(parts[0], []byte(letterMagic))
	if !ok || len(parts) < 3 {
		return errors.New("not an evgen dead letter")
	}
	if string(version) != letterVersion && string(version) != waitingVersion {
		return fmt.Errorf("dead letter of format %.10q needs a newer evgen", version)
	}
	var s storedLetter
	if err := json.Unmarshal(parts[1], &s); err != nil {
		return fmt.Errorf("damaged dead letter: %w", err)
	}
	if s.Size != len(parts[2]) {
		return fmt.Errorf("damaged dead letter %s: the body has %d of %d bytes", s.ID, len(parts[2]), s.Size)
	}
	*l = DeadLetter{
		ID: s.ID, Channel: s.Channel, Subscription: s.Subscription, Group: s.Group,
		EventID: s.EventID, Type: s.Type, Reason: s.Reason, Error: s.Error, Attempts: s.Attempts,
		PublishedAt: s.PublishedAt, FirstFailedAt: s.FirstFailedAt, DeadAt: s.DeadAt,
		Position: Position{Partition: s.Partition, Sequence: s.Sequence},
		Place:    Place{Line: s.Line, Shard: s.Shard, Number: s.Number},
		Message: Message{
			Address: s.Address, ContentType: s.ContentType, ReplyTo: s.ReplyTo,
			CorrelationID: string(s.CorrelationID), Key: string(s.Key), Body: bytes.Clone(parts[2]), Tombstone: s.Tombstone,
		},
	}
	if len(s.Native) > 0 {
		l.Message.Native = storedNative(s.Native)
	}
	for _, h := range s.Headers {
		l.Message.Headers = append(l.Message.Headers, Header{string(h[0]), string(h[1])})
	}
	return nil
}
