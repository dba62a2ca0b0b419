package amqp

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rabbitmq/amqp091-go"
)

// properties are those of a delivery, with its headers and without its body.
// They are its [provider.Message.Native], so that a copy or a replay arrives as the original did.
type properties amqp091.Publishing

// propertiesOf leaves out user_id, which the broker takes from that user alone.
func propertiesOf(d *amqp091.Delivery) properties {
	return properties{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode, Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
		Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, AppId: d.AppId,
	}
}

// copyWith returns a message with these properties, less the headers that belong to the broker.
func (p *properties) copyWith(body []byte) amqp091.Publishing {
	out := amqp091.Publishing(*p)
	out.Body = body
	out.Headers = make(amqp091.Table, len(p.Headers))
	for name, value := range p.Headers {
		if !brokersOwn(name) {
			out.Headers[name] = value
		}
	}
	return out
}

// storedProperties is what a dead letter does not hold already. AMQP's strings need not be UTF-8.
type storedProperties struct {
	MessageID       []byte `json:"messageId,omitempty"`
	Type            []byte `json:"type,omitempty"`
	AppID           []byte `json:"appId,omitempty"`
	ContentEncoding []byte `json:"contentEncoding,omitempty"`
	Expiration      string `json:"expiration,omitempty"`
	Priority        uint8  `json:"priority,omitempty"`
	Timestamp       *int64 `json:"timestamp,omitempty"`
	// Headers are those that are not strings.
	Headers []storedField `json:"headers,omitempty"`
}

// storedField is a value of an AMQP table or array.
type storedField struct {
	Name []byte `json:"name,omitempty"`
	Type string `json:"type"`
	// Number holds an integer, a boolean, a timestamp, a float's bits or a decimal's digits.
	Number int64         `json:"number,omitempty"`
	Scale  uint8         `json:"scale,omitempty"`
	Bytes  []byte        `json:"bytes,omitempty"`
	Items  []storedField `json:"items,omitempty"`
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (p *properties) MarshalBinary() ([]byte, error) {
	typed := p.copyWith(nil).Headers
	maps.DeleteFunc(typed, func(_ string, value any) bool {
		_, isString := value.(string)
		return isString
	})
	stored := storedProperties{
		MessageID: []byte(p.MessageId), Type: []byte(p.Type), AppID: []byte(p.AppId), ContentEncoding: []byte(p.ContentEncoding),
		Expiration: p.Expiration, Priority: p.Priority, Headers: storeTable(typed),
	}
	if !p.Timestamp.IsZero() {
		stored.Timestamp = new(p.Timestamp.Unix())
	}
	return json.Marshal(stored)
}

// restoreProperties gives a replayed message the properties and header types that native holds.
func restoreProperties(out *amqp091.Publishing, native encoding.BinaryMarshaler) error {
	if native == nil {
		return nil
	}
	data, err := native.MarshalBinary()
	if err != nil {
		return err
	}
	var stored storedProperties
	if err := json.Unmarshal(data, &stored); err != nil {
		return fmt.Errorf("its AMQP properties are damaged: %w", err)
	}
	out.MessageId = string(stored.MessageID)
	out.Type = string(stored.Type)
	out.AppId = string(stored.AppID)
	out.ContentEncoding = string(stored.ContentEncoding)
	out.Expiration = stored.Expiration
	out.Priority = stored.Priority
	if stored.Timestamp != nil {
		out.Timestamp = time.Unix(*stored.Timestamp, 0)
	}
	for name, value := range loadTable(stored.Headers) {
		if out.Headers[name] == text(value) { // else the header has been edited
			out.Headers[name] = value
		}
	}
	return checkNames("a property", out.MessageId, out.Type, out.AppId, out.ContentEncoding, out.Expiration)
}

func storeTable(table amqp091.Table) []storedField {
	var fields []storedField
	for _, name := range slices.Sorted(maps.Keys(table)) {
		field := storeField(table[name])
		field.Name = []byte(name)
		fields = append(fields, field)
	}
	return fields
}

func storeField(value any) storedField {
	switch v := value.(type) {
	case bool:
		if v {
			return storedField{Type: "bool", Number: 1}
		}
		return storedField{Type: "bool"}
	case int8:
		return storedField{Type: "int8", Number: int64(v)}
	case uint8:
		return storedField{Type: "uint8", Number: int64(v)}
	case int16:
		return storedField{Type: "int16", Number: int64(v)}
	case uint16:
		return storedField{Type: "uint16", Number: int64(v)}
	case int32:
		return storedField{Type: "int32", Number: int64(v)}
	case uint32:
		return storedField{Type: "uint32", Number: int64(v)}
	case int64:
		return storedField{Type: "int64", Number: v}
	case float32:
		return storedField{Type: "float32", Number: int64(math.Float32bits(v))}
	case float64:
		return storedField{Type: "float64", Number: int64(math.Float64bits(v))}
	case amqp091.Decimal:
		return storedField{Type: "decimal", Number: int64(v.Value), Scale: v.Scale}
	case time.Time:
		return storedField{Type: "timestamp", Number: v.Unix()}
	case string:
		return storedField{Type: "string", Bytes: []byte(v)}
	case []byte:
		return storedField{Type: "bytes", Bytes: v}
	case amqp091.Table:
		return storedField{Type: "table", Items: storeTable(v)}
	case []any:
		field := storedField{Type: "array"}
		for _, item := range v {
			field.Items = append(field.Items, storeField(item))
		}
		return field
	}
	return storedField{Type: "void"}
}

func loadTable(fields []storedField) amqp091.Table {
	table := make(amqp091.Table, len(fields))
	for _, field := range fields {
		table[string(field.Name)] = field.load()
	}
	return table
}

func (f storedField) load() any {
	switch f.Type {
	case "bool":
		return f.Number != 0
	case "int8":
		return int8(f.Number)
	case "uint8":
		return uint8(f.Number)
	case "int16":
		return int16(f.Number)
	case "uint16":
		return uint16(f.Number)
	case "int32":
		return int32(f.Number)
	case "uint32":
		return uint32(f.Number)
	case "int64":
		return f.Number
	case "float32":
		return math.Float32frombits(uint32(f.Number))
	case "float64":
		return math.Float64frombits(uint64(f.Number))
	case "decimal":
		return amqp091.Decimal{Value: int32(f.Number), Scale: f.Scale}
	case "timestamp":
		return time.Unix(f.Number, 0)
	case "string":
		return string(f.Bytes)
	case "bytes":
		return append([]byte{}, f.Bytes...)
	case "table":
		return loadTable(f.Items)
	case "array":
		var items []any
		for _, item := range f.Items {
			items = append(items, item.load())
		}
		return items
	}
	return nil
}
