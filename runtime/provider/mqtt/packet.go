package mqtt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/escape"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

// packet is a PUBLISH in either direction.
type packet struct {
	provider.Message
	qos    byte
	retain bool
	expiry time.Duration
	// utf8 is the payload format indicator.
	utf8 bool
	// id and duplicate, the DUP flag, are set on receipt.
	id        uint16
	duplicate bool
}

// newPacket returns a message of evgen's own, at QoS 1.
func newPacket(topic string, body []byte, retain bool) *packet {
	return &packet{Message: provider.Message{Address: topic, Body: body}, qos: 1, retain: retain}
}

// protocolMaxPacket is the most that a packet's length can say.
const protocolMaxPacket = 1<<28 - 1

// size is never less than the packet's size on the wire.
func (p *packet) size() int {
	n := 32 + len(p.Address) + len(p.ContentType) + len(p.ReplyTo) + len(p.CorrelationID) + len(p.Body)
	for _, h := range p.Headers {
		n += 5 + len(h.Name) + len(h.Value)
	}
	return n
}

func (p *packet) check() error {
	err := errors.Join(checkTopic("the address", p.Address), checkText("the content type", p.ContentType))
	if p.ReplyTo != "" {
		err = errors.Join(err, checkTopic("the reply address", p.ReplyTo))
	}
	if p.utf8 && !utf8.Valid(p.Body) {
		return errors.New("the body is not UTF-8, and the binding's payloadFormatIndicator says that it is")
	}
	if len(p.CorrelationID) > math.MaxUint16 {
		return fmt.Errorf("the correlation id is longer than %d bytes: %w", math.MaxUint16, provider.ErrTooLarge)
	}
	for _, h := range p.Headers {
		if err == nil {
			err = checkText("a header's name", h.Name)
		}
		if err == nil && len(h.Value) > math.MaxUint16 {
			err = fmt.Errorf("header %s is longer than %d bytes: %w", h.Name, math.MaxUint16, provider.ErrTooLarge)
		}
	}
	return err
}

func checkTopic(what, topic string) error {
	if topic == "" || strings.ContainsAny(topic, "+#") {
		return fmt.Errorf("%s is empty or holds a wildcard", what)
	}
	return checkText(what, topic)
}

func checkText(what, s string) error {
	if len(s) > math.MaxUint16 {
		return fmt.Errorf("%s is longer than %d bytes: %w", what, math.MaxUint16, provider.ErrTooLarge)
	}
	if !carried(s) {
		return fmt.Errorf("%s is not UTF-8, or holds a control character or noncharacter, which MQTT does not carry", what)
	}
	return nil
}

// carried reports whether s is a string that a broker must take.
func carried(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
				return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
			})
		}
	}
	return true
}

// packetOf returns what the protocol's version can send of m.
func (c *client) packetOf(m *provider.Message) packet {
	// MQTT's delete is the empty message that clears a retained topic.
	p := packet{Message: *m, qos: 1, retain: m.Tombstone}
	if m.Tombstone {
		p.Body = nil
		p.ContentType = ""
	}
	if !c.v5 {
		p.Message = provider.Message{Address: p.Address, Body: p.Body}
		return p
	}
	for i, h := range m.Headers {
		if !carried(h.Value) || strings.HasPrefix(h.Value, escape.Value) {
			if &p.Headers[0] == &m.Headers[0] {
				p.Headers = slices.Clone(m.Headers)
			}
			p.Headers[i].Value = escape.Encode(escape.Value, h.Value)
		}
	}
	return p
}

func level(q mqttbinding.QoS) byte {
	switch q {
	case mqttbinding.AtMostOnce:
		return 0
	case mqttbinding.ExactlyOnce:
		return 2
	}
	return 1
}

// seconds rounds up, so that nothing expires early.
func seconds(d time.Duration) uint32 {
	return uint32(min(math.Ceil(d.Seconds()), math.MaxUint32))
}
