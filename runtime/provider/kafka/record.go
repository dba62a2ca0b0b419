package kafka

import (
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Headers that stand for fields of a message. The first is CloudEvents' name,
// and the next two are Spring's, the nearest that Kafka has to a convention.
const (
	contentTypeHeader = "content-type"
	replyToHeader     = "kafka_replyTopic"
	correlationHeader = "kafka_correlationId"
	addressHeader     = "evgen-address"
)

// valueBytes counts what [recordWriter.write] copies.
func valueBytes(m *provider.Message) int {
	n := len(m.Body) + len(m.Key) + len(m.ContentType) + len(m.ReplyTo) + len(m.CorrelationID) + len(m.Address)
	for _, h := range m.Headers {
		n += len(h.Value)
	}
	return n
}

// recordWriter copies messages into memory that their records share. The copy
// lets a publish return at its deadline while the client still holds the record.
type recordWriter struct {
	bytes   []byte
	headers []kgo.RecordHeader
}

var recordWriters = sync.Pool{New: func() any { return &recordWriter{bytes: []byte{}} }}

func newRecordWriter(bytes, headers int) *recordWriter {
	w := recordWriters.Get().(*recordWriter)
	w.bytes = slices.Grow(w.bytes[:0], bytes)
	w.headers = slices.Grow(w.headers[:0], headers)
	return w
}

// release lets other records have the memory, unless a huge message made it.
func (w *recordWriter) release() {
	if cap(w.bytes) <= 2*flightBytes {
		recordWriters.Put(w)
	}
}

func (w *recordWriter) write(r *kgo.Record, m *provider.Message, withAddress bool) {
	// A nil value is a tombstone. What keep returns is never nil, even for an empty body.
	if !m.Tombstone {
		r.Value = keep(w, m.Body)
	}
	if m.Key != "" {
		r.Key = keep(w, m.Key)
	}
	first := len(w.headers)
	for _, h := range m.Headers {
		w.headers = append(w.headers, kgo.RecordHeader{Key: h.Name, Value: keep(w, h.Value)})
	}
	w.field(contentTypeHeader, m.ContentType)
	w.field(replyToHeader, m.ReplyTo)
	w.field(correlationHeader, m.CorrelationID)
	if withAddress {
		w.field(addressHeader, m.Address)
	}
	r.Headers = slices.Clip(w.headers[first:])
}

func (w *recordWriter) field(name, value string) {
	if value != "" {
		w.headers = append(w.headers, kgo.RecordHeader{Key: name, Value: keep(w, value)})
	}
}

func keep[T string | []byte](w *recordWriter, value T) []byte {
	start := len(w.bytes)
	w.bytes = append(w.bytes, value...)
	return slices.Clip(w.bytes[start:])
}

// read fills m from r. It takes room for the headers from the front of room, and returns the rest.
func (rt *route) read(m *provider.Incoming, r *kgo.Record, room provider.Headers) provider.Headers {
	// One string holds the key and every value, so a record costs one allocation.
	size := len(r.Key)
	for i := range r.Headers {
		size += len(r.Headers[i].Value)
	}
	var text strings.Builder
	text.Grow(size)
	text.Write(r.Key)
	m.Key = text.String()

	var address string
	headers := room[:0]
	for i := range r.Headers {
		h := &r.Headers[i]
		start := text.Len()
		text.Write(h.Value)
		switch value := text.String()[start:]; h.Key {
		case contentTypeHeader:
			m.ContentType = value
		case replyToHeader:
			m.ReplyTo = value
		case correlationHeader:
			m.CorrelationID = value
		case addressHeader:
			address = value
		default:
			headers = append(headers, provider.Header{Name: h.Key, Value: value})
		}
	}
	m.Headers = slices.Clip(headers)
	m.Body = slices.Clip(r.Value)
	m.Tombstone = r.Value == nil
	m.Address = rt.addressOf(r.Topic, address)
	m.Position = position(r)
	m.Time = r.Timestamp
	m.Deliveries = 1
	return room[min(len(headers), len(room)):]
}

func position(r *kgo.Record) provider.Position {
	return provider.Position{Partition: r.Partition, Sequence: uint64(r.Offset)}
}
