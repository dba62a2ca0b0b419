package mqtt

import (
	"context"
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
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// wire is a Paho client of either version, on one connection.
type wire interface {
	// send queues p behind earlier sends, and keeps no reference to it.
	send(ctx context.Context, p *packet) (receipt, error)
	// subscribe asks for the retained messages as well, where the version lets it choose.
	subscribe(ctx context.Context, filter string, qos byte, retained retainHandling) error
	unsubscribe(ctx context.Context, filter string) error
	ack(id uint16, qos byte)
	// disconnect says goodbye if the connection is live, and waits for the client to end.
	disconnect()
}

// receipt waits for the broker's answer to a publish.
type receipt func(context.Context) error

func noReceipt(context.Context) error { return nil }

// retainHandling has MQTT 5's values.
type retainHandling byte

const (
	retainedAlways retainHandling = iota
	retainedIfNew
	retainedNever
)

// errNobody is a broker's answer that it took a message, and had no subscriber for it.
var errNobody = errors.New("nobody subscribes")

// packet is a PUBLISH in either direction.
type packet struct {
	provider.Message
	qos    byte
	retain bool
	expiry time.Duration
	// id and again are set on receipt; again is the DUP flag.
	id    uint16
	again bool
}

// hello is a CONNECT.
type hello struct {
	id, user, password string
	keepAlive          time.Duration
	// persistent resumes the session, and keeps it for expiry, or with zero for ever.
	persistent bool
	expiry     time.Duration
	// window is how many messages may be unacked.
	window  int
	will    *packet
	receive func(*packet)
}

// connection is a connected client. Its context ends with it.
type connection struct {
	*providerkit.Conn
	wire
	// resumed says that the broker had the session.
	resumed bool
	// shares says that the broker has shared subscriptions.
	shares    bool
	maxPacket int
}

func (c connection) close(ctx context.Context) {
	_ = c.Within(ctx, func() error { // a missed goodbye only sets off the will
		c.disconnect()
		return nil
	})
	c.Abort(provider.ErrClosed)
}

// publish sends p and waits for the answer.
func (c connection) publish(ctx context.Context, p *packet) error {
	wait, err := c.start(ctx, p)
	if err == nil {
		err = wait(ctx)
	}
	return accepted(err)
}

func accepted(err error) error {
	if errors.Is(err, errNobody) {
		return nil
	}
	return err
}

// start sends p, unless a broker would cut the connection for it.
func (c connection) start(ctx context.Context, p *packet) (receipt, error) {
	if size := p.size(); size > c.maxPacket {
		return nil, fmt.Errorf("%w: %d bytes, and the broker allows %d", provider.ErrTooLarge, size, c.maxPacket)
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	if err := c.Room(ctx); err != nil {
		return nil, err
	}
	return c.send(ctx, p)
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
	if !c.v5 {
		return packet{Message: provider.Message{Address: m.Address, Body: m.Body}, qos: 1}
	}
	p := packet{Message: *m, qos: 1}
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
