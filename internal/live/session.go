package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9/logging"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"

	// A document may name any broker. Package amqp is linked by name.
	_ "github.com/evgen-dev/evgen/runtime/provider/http"
	_ "github.com/evgen-dev/evgen/runtime/provider/jetstream"
	_ "github.com/evgen-dev/evgen/runtime/provider/kafka"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
	_ "github.com/evgen-dev/evgen/runtime/provider/redis"
	_ "github.com/evgen-dev/evgen/runtime/provider/websocket"
)

// Session is a document on a broker. It is a guest there: it joins none of the
// application's groups, and declares none.
type Session struct {
	// Reveal shows the payloads of encrypted messages. Otherwise they are only checked.
	Reveal bool
	// RequireChannels makes it an error to read a channel that the broker does not have yet.
	RequireChannels bool

	bus      *bus.Bus
	purpose  Purpose
	document *Document
	keys     *crypto.Keyring
}

// Purpose decides what a session may create on the broker.
type Purpose int

const (
	// Publishing creates the document's missing streams, topics and exchanges, as the application would.
	Publishing Purpose = iota
	// Reading creates nothing, since the reader's document need not have the settings of the channel's owner.
	Reading
	// Replaying creates what the channels lack whose letters are replayed, and touches no other.
	Replaying
)

// Connect dials a server. With nil keys, encrypted events are seen by their envelope alone.
func (d *Document) Connect(ctx context.Context, purpose Purpose, server provider.Server, keys *crypto.Keyring, opts ...bus.Option) (*Session, error) {
	s := &Session{purpose: purpose, document: d, keys: cmp.Or(keys, new(crypto.Keyring))}
	opts = append([]bus.Option{bus.WithApplication("evgen"), bus.WithoutGroups(), bus.WithKeys(s.keys)}, opts...)
	if purpose == Reading {
		opts = append(opts, bus.WithoutCreation())
	}
	prepared := d.described
	if purpose != Publishing {
		prepared = generated.NewDocument(d.wire.Identity, nil, nil)
	}
	var err error
	s.bus, err = bus.Connect(ctx, prepared, server, opts...)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the connection, also once ctx has ended.
func (s *Session) Close(ctx context.Context) error { return s.bus.Close(context.WithoutCancel(ctx)) }

// CheckParams validates the values that fill the channel's address.
func (c *Channel) CheckParams(values provider.Headers) error {
	if err := knownParams(values, c); err != nil {
		return err
	}
	values = slices.Clone(values)
	for _, p := range c.Spec.Template().Params() {
		if _, given := values.Get(p.Name); given {
			continue
		}
		if p.Default == "" {
			return fmt.Errorf("the address %s needs a value for {%s}: pass --param %[2]s=VALUE", c.Spec.Address, p.Name)
		}
		values.Set(p.Name, p.Default)
	}
	if err := c.Params.Check(values); err != nil {
		return fmt.Errorf("parameters: %w", err)
	}
	return nil
}

func (c *Channel) paramNames() []string {
	return each(c.Spec.Template().Params(), func(p provider.Param) string { return p.Name })
}

// knownParams refuses a name that none of the channels has, which would otherwise do nothing.
func knownParams(values provider.Headers, channels ...*Channel) error {
	known := slices.Concat(each(channels, (*Channel).paramNames)...)
	for _, v := range values {
		if !slices.Contains(known, v.Name) {
			return missing("parameter", v.Name, known)
		}
	}
	return nil
}

// Publish sends an input, with headers that win over its own.
func (s *Session) Publish(ctx context.Context, c *Channel, m *Message, in Input, params, headers provider.Headers, opts ...bus.PublishOption) (bus.Receipt, error) {
	var all provider.Headers
	if s.bus.Capabilities().Headers {
		all = slices.Clone(in.Headers)
	}
	for _, h := range headers {
		all.Set(h.Name, h.Value)
	}
	return s.bus.PublishRaw(ctx, &c.Channel, m.MessageOf, asMap(params), all, in.Body, opts...)
}

// PublishLines sends inputs that have no headers of their own, without waiting for each.
func (s *Session) PublishLines(ctx context.Context, c *Channel, m *Message, lines []Input, params, headers provider.Headers, opts ...bus.PublishOption) ([]bus.Outcome, error) {
	bodies := each(lines, func(in Input) []byte { return in.Body })
	return s.bus.PublishRawBatch(ctx, &c.Channel, m.MessageOf, asMap(params), headers, bodies, opts...)
}

func asMap(values provider.Headers) map[string]string {
	out := make(map[string]string, len(values))
	for _, v := range slices.Backward(values) { // of a repeated name, consumers see the first
		out[v.Name] = v.Value
	}
	return out
}

// The Redis client would print each failure that a command reports anyway.
func init() { logging.Disable() }
