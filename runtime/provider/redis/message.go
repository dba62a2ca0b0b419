package redis

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Redis has no headers, so a message travels in a frame: FastStream's binary format, version 1.
// After frameStart come the offsets of the headers and of the body, in 32 bits each, the
// number of headers, and each name and value after its length, in 16 bits each, all big-endian.
const (
	frameStart    = "\x89BIN\r\n\x1a\n\x00\x01"
	headersOffset = len(frameStart) + 8

	contentTypeHeader = "content-type"
	replyToHeader     = "reply_to"
	correlationHeader = "correlation_id"
)

// The fields of a stream entry.
const (
	frameField = "__data__"
	// addressField is left out where the address is the stream's name.
	addressField = "address"
	// letterField is the one field of a replay.
	letterField = "letter"
)

func encodeFrame(m *provider.Message) ([]byte, error) {
	headers := slices.Clone(m.Headers)
	for _, h := range []provider.Header{
		{Name: contentTypeHeader, Value: m.ContentType},
		{Name: replyToHeader, Value: m.ReplyTo},
		{Name: correlationHeader, Value: m.CorrelationID},
	} {
		if h.Value != "" {
			headers.Set(h.Name, h.Value)
		}
	}
	bodyOffset := headersOffset + 2
	for _, h := range headers {
		if max(len(h.Name), len(h.Value), len(headers)) > math.MaxUint16 {
			return nil, fmt.Errorf("%w: header %.40q: the limit is 65535 headers of 65535 bytes", provider.ErrTooLarge, h.Name)
		}
		bodyOffset += 4 + len(h.Name) + len(h.Value)
	}
	frame := append(make([]byte, 0, bodyOffset+len(m.Body)), frameStart...)
	frame = binary.BigEndian.AppendUint32(frame, uint32(headersOffset))
	frame = binary.BigEndian.AppendUint32(frame, uint32(bodyOffset))
	frame = binary.BigEndian.AppendUint16(frame, uint16(len(headers)))
	for _, h := range headers {
		frame = appendText(frame, h.Name)
		frame = appendText(frame, h.Value)
	}
	return append(frame, m.Body...), nil
}

func appendText(frame []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint16(frame, uint16(len(text))), text...)
}

// decodeFrame reads a frame. Anything else is a body with no headers.
func decodeFrame(frame string) provider.Message {
	if len(frame) < headersOffset+2 || !strings.HasPrefix(frame, frameStart) {
		return provider.Message{Body: []byte(frame)}
	}
	start := uint64(binary.BigEndian.Uint32([]byte(frame[headersOffset-8 : headersOffset-4])))
	end := uint64(binary.BigEndian.Uint32([]byte(frame[headersOffset-4 : headersOffset])))
	if start+2 > end || end > uint64(len(frame)) {
		return provider.Message{Body: []byte(frame)}
	}
	count := readLength(frame[start:])
	rest := frame[start+2 : end]
	m := provider.Message{Body: []byte(frame[end:]), Headers: make(provider.Headers, 0, min(count, len(rest)/4))}
	for range count {
		name, afterName, _ := cutText(rest)
		value, afterValue, ok := cutText(afterName)
		if !ok {
			return provider.Message{Body: []byte(frame)}
		}
		rest = afterValue
		switch name {
		case contentTypeHeader:
			m.ContentType = value
		case replyToHeader:
			m.ReplyTo = value
		default:
			m.Headers = append(m.Headers, provider.Header{Name: name, Value: value})
		}
	}
	return m
}

func readLength(data string) int { return int(data[0])<<8 | int(data[1]) }

func cutText(data string) (text, rest string, ok bool) {
	if len(data) < 2 || len(data) < 2+readLength(data) {
		return "", "", false
	}
	end := 2 + readLength(data)
	return data[2:end], data[end:], true
}

// entry is an element of a stream.
type entry struct {
	id string
	// fields has names and values in turn, as the client gives them.
	fields     []any
	deliveries int
}

// parseEntries reads a reply that lists entries. fetch.lua adds a delivery count to some.
func parseEntries(reply any) []entry {
	list, _ := reply.([]any)
	entries := make([]entry, 0, len(list))
	for _, item := range list {
		parts, _ := item.([]any)
		if len(parts) < 2 {
			continue
		}
		e := entry{deliveries: 1}
		e.id, _ = parts[0].(string)
		e.fields, _ = parts[1].([]any)
		if count, ok := parts[len(parts)-1].(int64); ok {
			e.deliveries = int(count)
		}
		entries = append(entries, e)
	}
	return entries
}

// parseRead reads the reply to XREAD or XREADGROUP on one stream.
func parseRead(reply any) []entry {
	streams := reply.([]any)
	nameAndEntries := streams[0].([]any)
	return parseEntries(nameAndEntries[1])
}

func (e entry) field(name string) (value string, ok bool) {
	for i := 0; i+1 < len(e.fields); i += 2 {
		if e.fields[i] == name {
			value, ok = e.fields[i+1].(string)
		}
	}
	return value, ok
}

// asJSON returns the fields as an object of strings, which is how an entry with no frame is read.
func (e entry) asJSON() []byte {
	object := map[string]any{}
	for pair := range slices.Chunk(e.fields, 2) {
		object[fmt.Sprint(pair[0])] = pair[len(pair)-1]
	}
	data, _ := json.Marshal(object) // strings always encode
	return data
}

// incoming reads an entry of a channel's stream.
func (e entry) incoming(stream string) provider.Incoming {
	in := provider.Incoming{Deliveries: e.deliveries}
	in.Position, in.Time = parseID(e.id)
	frame, framed := e.field(frameField)
	if !framed {
		in.Address = stream
		in.Body = e.asJSON()
		return in
	}
	in.Message = decodeFrame(frame)
	in.Address = stream
	if address, ok := e.field(addressField); ok {
		in.Address = address
	}
	return in
}

// replay reads an entry of a group's replays.
func (e entry) replay(address string) provider.Incoming {
	in := provider.Incoming{Deliveries: e.deliveries, Replay: true}
	in.Position, _ = parseID(e.id)
	data, _ := e.field(letterField)
	var letter provider.DeadLetter
	if err := letter.UnmarshalBinary([]byte(data)); err != nil {
		// The bus finds this body malformed, and so keeps it as a dead letter.
		letter.Message = provider.Message{Address: address, Body: []byte(data)}
	}
	in.Message = letter.Message
	in.Time = letter.PublishedAt
	return in
}

// counterBits is the room in a sequence for the second half of an ID, which counts within a millisecond.
const counterBits = 21

// parseID returns the position and time of an entry. Both are zero for an ID that does not fit a sequence.
func parseID(id string) (provider.Position, time.Time) {
	first, second, _ := strings.Cut(id, "-")
	milliseconds, err := strconv.ParseUint(first, 10, 64-counterBits)
	if err != nil {
		return provider.Position{}, time.Time{}
	}
	counter, err := strconv.ParseUint(second, 10, counterBits)
	if err != nil {
		return provider.Position{}, time.Time{}
	}
	return provider.Position{Sequence: milliseconds<<counterBits | counter}, time.UnixMilli(int64(milliseconds))
}

// idBefore returns the ID that precedes a sequence.
func idBefore(sequence uint64) string {
	before := max(sequence, 1) - 1
	return fmt.Sprintf("%d-%d", before>>counterBits, before&(1<<counterBits-1))
}
