package redis

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// These names are a stored format, whose version is the digit. docs/redis.md describes them.
const (
	// The index is shared by all services. It holds names and counts, and no events.
	indexPrefix = "evgen:1:index:"
	groupPrefix = "evgen:1:group:"
	inboxPrefix = "evgen:1:inbox:"

	// channelsKey is a hash from the shape of an address to its streamRecord.
	channelsKey = indexPrefix + "channels"
)

// nameGroup returns the name of a consumer group in Redis. The escaping keeps one
// group's keys from matching the ACL pattern of another's.
func nameGroup(group, address string) string {
	return url.QueryEscape(group) + ":" + providerkit.Digest(providerkit.Shape(&provider.Channel{Address: address}))
}

func groupKey(name, part string) string { return groupPrefix + name + ":" + part }

// letterKeys names a hash from an ID to its dead letter, and a sorted set of those IDs by the time at which they were stored.
func letterKeys(group, stream string) (letters, order string) {
	escaped := url.QueryEscape(group)
	return groupKey(escaped, "letters:"+stream), groupKey(escaped, "letter-order:"+stream)
}

// letterGroupsKey is the set of the groups that have stored a letter from the stream.
func letterGroupsKey(stream string) string { return indexPrefix + "letter-groups:" + stream }

// missedKey is a hash that counts, by group, the entries that were trimmed unread.
func missedKey(stream string) string { return indexPrefix + "missed:" + stream }

// Redis has no headers, so a message travels in a frame: FastStream's binary format, version 1.
// After frameStart come the offsets of the headers and of the body, in 32 bits each, the
// number of headers, and each name and value after its length, in 16 bits each, all big-endian.
const (
	frameStart    = "\x89BIN\r\n\x1a\n\x00\x01"
	headersOffset = len(frameStart) + 8

	contentTypeHeader = "content-type"
	replyToHeader     = "reply_to"
	correlationHeader = "correlation_id"

	// frameField is the field of an entry that has the frame.
	frameField = "__data__"
	// addressField is left out where the address is the stream's name.
	addressField = "address"
	// letterField is the one field of a replay.
	letterField = "letter"
)

func encodeFrame(m *provider.Message, limit int) ([]byte, error) {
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
	size := bodyOffset + len(m.Body)
	if size > limit {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", provider.ErrTooLarge, size, limit)
	}
	frame := append(make([]byte, 0, size), frameStart...)
	frame = binary.BigEndian.AppendUint32(frame, uint32(headersOffset))
	frame = binary.BigEndian.AppendUint32(frame, uint32(bodyOffset))
	frame = binary.BigEndian.AppendUint16(frame, uint16(len(headers)))
	for _, h := range headers {
		frame = append(binary.BigEndian.AppendUint16(frame, uint16(len(h.Name))), h.Name...)
		frame = append(binary.BigEndian.AppendUint16(frame, uint16(len(h.Value))), h.Value...)
	}
	return append(frame, m.Body...), nil
}

// decodeFrame reads a frame. Anything else is a body with no headers.
func decodeFrame(frame string) provider.Message {
	data := []byte(frame)
	if len(frame) < headersOffset || !strings.HasPrefix(frame, frameStart) {
		return provider.Message{Body: data}
	}
	start := uint64(binary.BigEndian.Uint32(data[headersOffset-8:]))
	end := uint64(binary.BigEndian.Uint32(data[headersOffset-4:]))
	if start+2 > end || end > uint64(len(frame)) {
		return provider.Message{Body: data}
	}
	count := int(binary.BigEndian.Uint16(data[start:]))
	rest := frame[start+2 : end]
	m := provider.Message{Body: data[end:], Headers: make(provider.Headers, 0, min(count, len(rest)/4))}
	for range count {
		name, afterName, _ := cutText(rest)
		value, afterValue, ok := cutText(afterName)
		switch {
		case !ok:
			return provider.Message{Body: data}
		case name == contentTypeHeader:
			m.ContentType = value
		case name == replyToHeader:
			m.ReplyTo = value
		default:
			m.Headers = append(m.Headers, provider.Header{Name: name, Value: value})
		}
		rest = afterValue
	}
	return m
}

// cutText splits off a text that follows its length.
func cutText(data string) (text, rest string, ok bool) {
	if len(data) >= 2 {
		if end := 2 + int(data[0])<<8 + int(data[1]); end <= len(data) {
			return data[2:end], data[end:], true
		}
	}
	return "", "", false
}

// decode reads an entry of the stream or, under another key, of the group's replays.
func (s *source) decode(key string, e goredis.XMessage) provider.Incoming {
	in := provider.Incoming{Deliveries: max(int(e.DeliveredCount), 1), Replay: key != s.stream}
	in.Position, in.Time = parseID(e.ID)
	if in.Replay {
		data, _ := e.Values[letterField].(string)
		// If the letter cannot be read, the bus finds this body malformed, and so keeps it as a dead letter.
		letter := provider.DeadLetter{Message: provider.Message{Address: s.Address.String(), Body: []byte(data)}}
		_ = letter.UnmarshalBinary(letter.Message.Body)
		in.Message = letter.Message
		in.Time = letter.PublishedAt
	} else if frame, ok := e.Values[frameField].(string); ok {
		in.Message = decodeFrame(frame)
		in.Address, _ = e.Values[addressField].(string)
	} else {
		in.Body, _ = json.Marshal(e.Values) // an entry with no frame is an object of strings, which always encode
	}
	in.Address = cmp.Or(in.Address, s.stream)
	return in
}

// counterBits is the room in a sequence for the second half of an ID, which counts within a millisecond.
const counterBits = 21

// parseID returns the position and time of an entry. Both are zero for an ID that does not fit a sequence.
func parseID(id string) (provider.Position, time.Time) {
	first, second, _ := strings.Cut(id, "-")
	milliseconds, timeErr := strconv.ParseUint(first, 10, 64-counterBits)
	counter, counterErr := strconv.ParseUint(second, 10, counterBits)
	if timeErr != nil || counterErr != nil {
		return provider.Position{}, time.Time{}
	}
	return provider.Position{Sequence: milliseconds<<counterBits | counter}, time.UnixMilli(int64(milliseconds))
}

// idBefore returns the ID that precedes a sequence.
func idBefore(sequence uint64) string {
	before := max(sequence, 1) - 1
	return fmt.Sprintf("%d-%d", before>>counterBits, before&(1<<counterBits-1))
}
