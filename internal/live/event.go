package live

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
)

// Status is the verdict on an event.
type Status string

const (
	// Valid is an event that a consumer would be given.
	Valid Status = "valid"
	// Invalid is one that a consumer would dead-letter.
	Invalid Status = "invalid"
	// Unchecked is an encrypted one whose key is not at hand.
	Unchecked Status = "unchecked"
)

// Event is a message as the consume pipeline reads it. Its JSON is what the commands print.
type Event struct {
	Time          time.Time `json:"time,omitzero"`
	Channel       string    `json:"channel"`
	Address       string    `json:"address,omitempty"`
	Partition     int32     `json:"partition"`
	Sequence      uint64    `json:"sequence"`
	Type          string    `json:"type,omitempty"`
	Version       int       `json:"version,omitempty"`
	ID            string    `json:"id,omitempty"`
	Key           string    `json:"key,omitempty"`
	Source        string    `json:"source,omitempty"`
	CorrelationID string    `json:"correlationId,omitempty"`
	CausationID   string    `json:"causationId,omitempty"`
	ActorType     string    `json:"actorType,omitempty"`
	ActorID       string    `json:"actorId,omitempty"`
	Category      string    `json:"category,omitempty"`
	Summary       string    `json:"summary,omitempty"`

	Params  map[string]string `json:"params,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`

	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// The body is in the first of Payload, Text and Bytes that can hold it, unless it is withheld.
	Withheld bool            `json:"withheld,omitempty"`
	Payload  json.RawMessage `json:"payload,omitempty"`
	Text     string          `json:"text,omitempty"`
	Bytes    []byte          `json:"base64,omitempty"`
}

// describe checks an event that the pipeline has opened, or has failed to with err.
func (s *Session) describe(c *Channel, raw *bus.RawEvent, err error) Event {
	e := Event{
		Time: raw.Time, Channel: c.Spec.Name, Address: raw.Address, Partition: raw.Position.Partition, Sequence: raw.Position.Sequence,
		Type: raw.Type, Version: raw.Version, ID: raw.ID, Key: raw.EntityID, Source: raw.Source,
		CorrelationID: raw.CorrelationID, CausationID: raw.CausationID, ActorType: raw.Actor.Type, ActorID: raw.Actor.ID,
		Category: raw.Category, Summary: raw.Summary, Params: asMap(raw.Params()), Headers: asMap(raw.Headers), Status: Valid,
	}
	if params := raw.Params(); err == nil && params != nil {
		if err = c.Params.Check(params); err != nil {
			err = fmt.Errorf("parameters: %w", err)
		}
	}
	body := raw.Payload
	form := structured
	if err == nil {
		var decoded any
		decoded, err = raw.Decode()
		if decoded != nil && s.document.byInfo[raw.Message.Info()].HasPayload() {
			body = decoded.(view)
			form = s.document.byInfo[raw.Message.Info()].form
		}
	}
	if errors.Is(err, bus.ErrUnknownKey) {
		e.Status = Unchecked
		e.Error = err.Error()
		e.Withheld = true
		return e
	}
	e.Withheld = !s.Reveal && s.mayBeSecret(c, raw)
	if err != nil {
		if _, ok := errors.AsType[*event.ValidationError](err); ok && e.Withheld {
			err = raw.Redact(err) // a pointer can hold a map's key
		}
		e.Status = Invalid
		e.Error = err.Error()
	}
	switch {
	case e.Withheld:
	case !utf8.Valid(body):
		e.Bytes = body
	case form == structured && json.Valid(body):
		e.Payload = body
	case form == opaque || err != nil && slices.Contains(body, 0):
		e.Bytes = body
	default:
		e.Text = string(body)
	}
	return e
}

// mayBeSecret is true of an encrypted message, though it was sent in the clear, and
// of a body that could not be identified where there are such messages.
func (s *Session) mayBeSecret(c *Channel, raw *bus.RawEvent) bool {
	if raw.Message != nil {
		return raw.Message.Info().Encrypt
	}
	return slices.ContainsFunc(s.document.channels, func(other *Channel) bool {
		return (other.Spec.Name == c.Spec.Name || raw.Address == "" || other.matches(raw.Address)) &&
			slices.ContainsFunc(other.Messages, func(m bus.Message) bool { return m.Info().Encrypt })
	})
}

func (c *Channel) matches(address string) bool {
	_, ok := c.template.Match(nil, address)
	return ok
}
