package amqp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

// Headers on the messages that evgen sends straight to a group's queue.
const (
	ownPrefix = "x-evgen-"
	// headerAddress holds the original address, since the routing key is the queue's name.
	headerAddress = ownPrefix + "address"
	// headerDeliveries counts the deliveries before a retry.
	headerDeliveries = ownPrefix + "deliveries"
	// headerFailures holds [provider.Incoming.Failures].
	headerFailures = ownPrefix + "failures"
	headerReplay   = ownPrefix + "replay"
	// headerRank holds a message's place in a front queue.
	headerRank = ownPrefix + "rank"
	// headerNonce holds the [provider.Incoming.Nonce] of a retry, in decimal.
	headerNonce = ownPrefix + "nonce"
)

// brokersOwn reports whether RabbitMQ or this package gives the header a meaning.
func brokersOwn(name string) bool {
	switch name {
	case "CC", "BCC", "x-death", "x-delivery-count", "x-acquired-count":
		return true
	}
	return strings.HasPrefix(name, ownPrefix) || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
}

// publishing is one basic.publish.
type publishing struct {
	exchange, key string
	// optional allows it to reach no queue.
	optional bool
	amqp091.Publishing
}

func pack(m *provider.Message, id string) (publishing, error) {
	p := publishing{key: m.Address, Publishing: amqp091.Publishing{
		MessageId: id, ContentType: m.ContentType, ReplyTo: m.ReplyTo, CorrelationId: m.CorrelationID,
		DeliveryMode: amqp091.Persistent, Headers: make(amqp091.Table, len(m.Headers)), Body: m.Body,
	}}
	if len(id) > maxName {
		p.MessageId = "evgen.id." + newStem("long", id)
	}
	for _, h := range m.Headers {
		if brokersOwn(h.Name) {
			return p, fmt.Errorf("header %s belongs to the broker", h.Name)
		}
		p.Headers[h.Name] = h.Value
		// Documents describe these two properties as headers.
		switch h.Name {
		case "correlation_id":
			p.CorrelationId = cmp.Or(p.CorrelationId, h.Value)
		case "reply_to":
			p.ReplyTo = cmp.Or(p.ReplyTo, h.Value)
		}
	}
	return p, nil
}

func packOutgoing(m *provider.Outgoing) (publishing, error) {
	if m.Expect.Scope != provider.ExpectNothing {
		return publishing{}, fmt.Errorf("expected sequence: %w", provider.ErrUnsupported)
	}
	p, err := pack(&m.Message, m.DedupID)
	if err != nil {
		return p, err
	}
	p.Type = provider.BindingOf[amqpbinding.Message](m.Bindings).Type
	if m.Reply {
		err = p.makeReply()
		return p, err
	}
	c := m.Channel
	p.exchange = exchangeOf(c)
	if p.exchange == "" {
		p.key = queueName(c, m.Address)
	}
	// RabbitMQ returns a direct reply as unroutable although it delivers it.
	p.optional = c.Transient && m.ReplyTo == "" || p.exchange == "" && strings.HasPrefix(p.key, "amq.rabbitmq.reply-to.")
	op := provider.BindingOf[amqpbinding.Operation](m.Bindings)
	p.alsoRoute("CC", op.CC)
	p.alsoRoute("BCC", op.BCC)
	if op.Timestamp {
		p.Timestamp = time.Now()
	}
	p.Priority = op.Priority
	if op.NonPersistent || c.Transient {
		p.DeliveryMode = amqp091.Transient
	}
	if op.Expiration > 0 {
		p.Expiration = milliseconds(op.Expiration)
	}
	return p, nil
}

// makeReply sends p to the requester's queue that its key names.
func (p *publishing) makeReply() error {
	if holdsEvents(p.key) {
		// The requester would be writing there with the responder's permissions.
		return fmt.Errorf("the reply address %s is a queue of evgen's own", p.key)
	}
	if strings.HasPrefix(p.key, replyPrefix) {
		p.exchange = p.key
	}
	p.optional = true // the requester may have given up, and taken its queue with it
	p.DeliveryMode = amqp091.Transient
	return nil
}

// alsoRoute lists further routing keys in one of the two headers that RabbitMQ routes by.
func (p *publishing) alsoRoute(header string, keys []string) {
	if len(keys) == 0 {
		return
	}
	list := make([]any, len(keys))
	for i, key := range keys {
		list[i] = key
	}
	p.Headers[header] = list
}

// milliseconds rounds up, so that nothing expires early.
func milliseconds(d time.Duration) string {
	return strconv.FormatInt((d + time.Millisecond - 1).Milliseconds(), 10)
}

// check refuses a publishing that would cost the whole connection. It leaves room
// in the frame for the properties and for the headers that the broker adds.
func (p *publishing) check(frame int) error {
	size := 2048
	for name, value := range p.Headers {
		if err := checkNames("a header's name", name); err != nil {
			return err
		}
		size += len(name) + len(text(value)) + 16
	}
	if size > frame {
		return fmt.Errorf("the headers do not fit a frame of %d bytes: %w", frame, provider.ErrTooLarge)
	}
	return cmp.Or(
		checkNames("the address", p.key), checkNames("the content type", p.ContentType),
		checkNames("the message type", p.Type), checkNames("the reply address", p.ReplyTo), checkNames("the correlation id", p.CorrelationId))
}

// unpack fills in from d. The address is the routing key, unless evgen sent it straight to the queue.
func unpack(d *amqp091.Delivery, in *provider.Incoming) (addressed bool) {
	in.Message = provider.Message{
		Address: d.RoutingKey, ContentType: d.ContentType, ReplyTo: d.ReplyTo, CorrelationID: d.CorrelationId, Body: d.Body,
	}
	in.Time = d.Timestamp
	in.Deliveries = 1 + returnCount(d)
	if d.Redelivered {
		in.Deliveries = max(in.Deliveries, 2) // only quorum queues count
	}
	in.Nonce = rand.Uint64()
	if len(d.Headers) > 0 {
		in.Headers = make(provider.Headers, 0, len(d.Headers))
	}
	for name, value := range d.Headers {
		switch {
		case !brokersOwn(name):
			in.Headers = append(in.Headers, provider.Header{Name: name, Value: text(value)})
		case name == headerAddress:
			in.Address = text(value)
			addressed = true
		case name == headerReplay:
			in.Replay = true
		case name == headerNonce:
			in.Nonce, _ = strconv.ParseUint(text(value), 10, 64) // for zero the bus draws one
		case name == headerDeliveries:
			in.Deliveries += count(value)
			// The first release counted only deliveries. Each retry followed a failure.
			in.Failures = count(value)
			if failures, ok := d.Headers[headerFailures]; ok {
				in.Failures = count(failures)
			}
		}
	}
	return addressed
}

// returnCount says how often a quorum queue has taken the message back from a consumer.
func returnCount(d *amqp091.Delivery) int {
	if !d.Redelivered {
		return 0
	}
	return max(count(d.Headers["x-delivery-count"]), count(d.Headers["x-acquired-count"]))
}

func count(value any) int {
	n, _ := strconv.ParseUint(text(value), 10, 24)
	return int(n)
}

// text spells a header value of any AMQP type as a header schema would read it.
func text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case amqp091.Decimal:
		return fmt.Sprintf("%de-%d", v.Value, v.Scale)
	}
	if encoded, err := json.Marshal(value); err == nil {
		return string(encoded)
	}
	return fmt.Sprint(value)
}
