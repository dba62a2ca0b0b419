package outbox

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

// A record is what the column `event` holds. Version 1 is:
//
//	the version and the flags, a byte each
//	the fields of recordTexts, and the operation's bindings as JSON
//	the number of headers, and the name and value of each
//	the body
//
// A number is a varint, and a text is its length and its bytes.
const recordVersion = 1

func recordFlags(e *core.Stored) []*bool {
	return []*bool{&e.Tombstone, &e.Origin.Plain, &e.Origin.Transient, &e.Origin.Flat}
}

func recordTexts(e *core.Stored) []*string {
	return []*string{
		&e.EventID, &e.DedupID, &e.Type, &e.System,
		&e.Origin.Source, &e.Origin.Name, &e.Origin.Address, &e.Origin.Stream,
		&e.Address, &e.Key, &e.ContentType, &e.ReplyTo, &e.CorrelationID, &e.Peer,
	}
}

func encodeRecord(e *core.Stored) ([]byte, error) {
	bindings, err := encodeBindings(e.Bindings)
	if err != nil {
		return nil, err
	}
	var flags byte
	for bit, set := range recordFlags(e) {
		if *set {
			flags |= 1 << bit
		}
	}
	record := make([]byte, 0, len(e.Body)+768)
	record = append(record, recordVersion, flags)
	for _, text := range recordTexts(e) {
		record = appendText(record, *text)
	}
	record = appendText(record, string(bindings))
	record = binary.AppendUvarint(record, uint64(len(e.Headers)))
	for _, h := range e.Headers {
		record = appendText(record, h.Name)
		record = appendText(record, h.Value)
	}
	record = binary.AppendUvarint(record, uint64(len(e.Body)))
	return append(record, e.Body...), nil
}

func appendText(dst []byte, text string) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(text)))
	return append(dst, text...)
}

var errDamaged = errors.New("the stored event is damaged")

// decodeRecord fills e, whose body then shares the record's memory.
func decodeRecord(record []byte, e *core.Stored) error {
	if len(record) < 2 {
		return errDamaged
	}
	if record[0] != recordVersion {
		return fmt.Errorf("the stored event has the format %d, which needs a newer evgen", record[0])
	}
	for bit, set := range recordFlags(e) {
		*set = record[1]&(1<<bit) != 0
	}
	r := recordReader{rest: record[2:]}
	for _, text := range recordTexts(e) {
		*text = string(r.bytes())
	}
	bindings := r.bytes()
	e.Headers = make(provider.Headers, r.count())
	for i := range e.Headers {
		e.Headers[i].Name = string(r.bytes())
		e.Headers[i].Value = string(r.bytes())
	}
	e.Body = r.bytes()
	if r.damaged || len(r.rest) > 0 {
		return errDamaged
	}
	if e.Tombstone {
		e.Body = nil
	}
	return decodeBindings(bindings, &e.Bindings)
}

type recordReader struct {
	rest    []byte
	damaged bool
}

// count reads a number of things that follow, each of at least one byte.
func (r *recordReader) count() int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > uint64(len(r.rest)-size) {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

func (r *recordReader) bytes() []byte {
	n := r.count()
	text := r.rest[:n:n]
	r.rest = r.rest[n:]
	return text
}

// storedBindings are all those that an operation which sends can have.
type storedBindings struct {
	AMQP        *amqpbinding.Operation `json:"amqp,omitempty"`
	MQTT        *mqttbinding.Operation `json:"mqtt,omitempty"`
	MQTTMessage *mqttbinding.Message   `json:"mqttMessage,omitempty"`
}

func encodeBindings(bindings provider.Bindings) ([]byte, error) {
	if len(bindings) == 0 {
		return nil, nil
	}
	var stored storedBindings
	for _, binding := range bindings {
		switch b := binding.(type) {
		case amqpbinding.Operation:
			stored.AMQP = &b
		case mqttbinding.Operation:
			stored.MQTT = &b
		case mqttbinding.Message:
			stored.MQTTMessage = &b
		default:
			return nil, fmt.Errorf("storing a binding of type %T: %w", b, provider.ErrUnsupported)
		}
	}
	return json.Marshal(stored)
}

func decodeBindings(text []byte, bindings *provider.Bindings) error {
	if len(text) == 0 {
		return nil
	}
	var stored storedBindings
	if err := json.Unmarshal(text, &stored); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	if stored.AMQP != nil {
		*bindings = append(*bindings, *stored.AMQP)
	}
	if stored.MQTT != nil {
		*bindings = append(*bindings, *stored.MQTT)
	}
	if stored.MQTTMessage != nil {
		*bindings = append(*bindings, *stored.MQTTMessage)
	}
	return nil
}
