package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// WithSchemaRegistry sets how to reach the registry of Avro and Protobuf
// schemas. An empty URL keeps the one in the server's Kafka binding.
func WithSchemaRegistry(c confluent.Config) Option { return func(s *settings) { s.schemas = c } }

var errNoRegistry = errors.New("the message's Kafka binding asks for a schema id, and no registry is known: " +
	"set schemaRegistryUrl in the server's binding, or pass bus.WithSchemaRegistry")

// newRegistry returns nil where there is none. The document's own belongs to its Kafka server.
func (c *core) newRegistry() (*confluent.Registry, error) {
	config := c.schemas
	if config.URL == "" && c.caps.System == "kafka" {
		config.URL = c.serverRegistry
	}
	if config.URL == "" {
		return nil, nil
	}
	if config.User == "" && config.Token == "" {
		secret := credentials(provider.Server{Name: "schema_registry"}, nil)
		config.User, config.Password, config.Token = secret.User, secret.Password, secret.Token
	}
	config.NoRegister = config.NoRegister || c.dial.NoCreate
	return confluent.NewRegistry(config)
}

// registryFor returns the registry that frames m on ch, or nil if m travels bare.
func (c *core) registryFor(ch *Channel, m Message) (*confluent.Registry, error) {
	framing := m.Info().Framing
	if framing == nil || ch.Wrapper != nil {
		return nil, nil
	}
	registry, err := c.registry()
	if registry == nil && err == nil && framing.Required && c.caps.System == "kafka" {
		err = errNoRegistry
	}
	return registry, err
}

// frame adds the schema id to a draft that is otherwise ready.
func (d *draft) frame(ctx context.Context) error {
	registry, err := d.bus.registryFor(d.channel, d.message)
	if registry == nil {
		return err
	}
	framing, spec, topic := d.message.Info().Framing, d.out.Channel, d.out.Address
	if d.out.Reply {
		topic = cmp.Or(kafkabinding.Of(spec).Topic, spec.Address, spec.Name) // or each requester's address would get a subject
	} else if kafkabinding.Of(spec).Topic != "" {
		if topic, err = d.bus.fill((&provider.Channel{Address: kafkabinding.Of(spec).Topic, Params: spec.Params}).Template(), d.params); err != nil {
			return err
		}
	}
	prefix, err := registry.Prefix(ctx, framing, topic)
	switch {
	case err != nil:
		return err
	case framing.InHeader:
		d.out.Headers.Set(confluent.Header, string(prefix))
	default:
		d.wrapped = append(append(d.wrapped, prefix...), d.out.Body...)
		d.out.Body = d.wrapped
	}
	return nil
}

// unframe keeps the candidates that can read the schema which e was written
// with, and gives e its payload in their schema.
func (r *reader) unframe(e *RawEvent, candidates []Message) ([]Message, error) {
	if !slices.ContainsFunc(candidates, func(m Message) bool { return m.Info().Framing != nil }) {
		return candidates, nil
	}
	header, _ := e.Headers.Get(confluent.Header)
	var bare, exact, adapted []Message
	var exactPayload, adaptedPayload []byte
	var refusal error
	for _, m := range candidates {
		registry, err := r.bus.registryFor(r.channel, m)
		if err != nil {
			return nil, err
		}
		if registry == nil || !m.Info().Framing.Applies(header, e.Payload) {
			bare = append(bare, m)
			continue
		}
		payload, same, err := registry.Unframe(context.Background(), m.Info().Framing, header, e.Payload)
		switch {
		case errors.Is(err, confluent.ErrUnavailable):
			return nil, fmt.Errorf("payload: %w", err)
		case errors.Is(err, confluent.ErrOtherMessage):
			refusal = cmp.Or(refusal, reject(provider.ReasonUnknown, "payload: %w", err))
		case err != nil:
			refusal = reject(provider.ReasonMalformed, "payload: %w", err)
		case same:
			exact, exactPayload = append(exact, m), payload
		default:
			adapted, adaptedPayload = append(adapted, m), payload
		}
	}
	e.Headers = slices.DeleteFunc(e.Headers, func(h provider.Header) bool { return h.Name == confluent.Header })
	switch {
	case len(exact) > 0:
		e.Payload = exactPayload
		return exact, nil
	case len(adapted) == 1:
		e.Payload = adaptedPayload
		return adapted, nil
	case len(adapted) > 1:
		return nil, reject(provider.ReasonAmbiguous, "its schema could be read as any of %s", names(adapted))
	case len(bare) > 0:
		return bare, nil
	}
	return nil, refusal
}
