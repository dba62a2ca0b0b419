package envelope

import (
	"bytes"
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/jsontext"
)

// Flat is one JSON object with id, correlation_id, timestamp, entity_type,
// entity_id, action, actor_type, actor_id, and the payload in a string.
var Flat flat

const (
	flatTime = "2006-01-02T15:04:05.000Z07:00"
	// binaryPrefix marks a payload that a JSON string cannot hold, such as
	// ciphertext. No JSON starts this way.
	binaryPrefix = "data:application/vnd.evgen.binary;base64,"
)

type flat struct{}

// Omits leaves the type out of the headers too: entity_type and action stand for it.
func (flat) Omits(a event.Attribute) bool {
	switch a {
	case event.AttrSource, event.AttrCausationID, event.AttrCategory, event.AttrSummary, event.AttrDataVersion,
		event.AttrHops, event.AttrForwarded, event.AttrTraceParent, event.AttrTraceState:
		return true
	}
	return false
}

func (flat) Wrap(dst []byte, e *event.Envelope, payload []byte, _ string) ([]byte, string, error) {
	w := object{jx.Writer{Buf: append(dst, '{')}}
	w.text("id", e.ID)
	w.text("correlation_id", e.CorrelationID)
	w.text("timestamp", e.Time.UTC().Format(flatTime))
	w.text("entity_type", e.EntityType)
	w.text("entity_id", e.EntityID)
	w.text("action", e.Action)
	w.text("actor_type", e.Actor.Type)
	w.text("actor_id", e.Actor.ID)
	if !utf8.Valid(payload) || bytes.HasPrefix(payload, []byte(binaryPrefix)) {
		payload = base64.StdEncoding.AppendEncode([]byte(binaryPrefix), payload)
	}
	w.key("payload").ByteStr(payload)
	return append(w.Buf, '}'), "application/json", nil
}

var flatAttributes = map[string]event.Attribute{
	"id": event.AttrID, "correlation_id": event.AttrCorrelationID, "timestamp": event.AttrTime,
	"entity_type": event.AttrEntityType, "entity_id": event.AttrPartitionKey, "action": event.AttrAction,
	"actor_type": event.AttrActorType, "actor_id": event.AttrActorID,
}

func (flat) Unwrap(body []byte, e *event.Envelope) ([]byte, error) {
	var payload []byte
	err := members(body, func(key, raw []byte) error {
		if string(key) == "payload" {
			payload = raw
		} else if a, known := flatAttributes[string(key)]; known {
			if value, _ := jsontext.Of(raw); value != "" {
				return e.SetAttribute(a, value)
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case payload == nil:
		return nil, errors.New("it has no payload key")
	case payload[0] != '"':
		return payload, nil
	}
	payload, err = jx.DecodeBytes(payload).StrAppend(make([]byte, 0, len(payload)))
	if err != nil {
		return nil, errors.New("its payload is not a valid string")
	}
	if encoded, ok := bytes.CutPrefix(payload, []byte(binaryPrefix)); ok {
		payload, err = base64.StdEncoding.AppendDecode(nil, encoded)
		if err != nil {
			return nil, errors.New("its payload is not base64")
		}
	}
	return payload, nil
}
