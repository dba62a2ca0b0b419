package confluent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// busRegistry is a [Registry] as a bus uses it.
type busRegistry struct {
	// client is nil where no registry is known.
	client  *Registry
	onKafka bool
}

// OpenRegistry is how a bus reaches the registry that its server's binding names.
func (*Framing) OpenRegistry(s model.RegistrySettings) (model.Registry, error) {
	return Config{}.OpenRegistry(s)
}

// OpenRegistry is how a bus reaches the registry that it was given. The document's own belongs to its Kafka server.
func (c Config) OpenRegistry(s model.RegistrySettings) (model.Registry, error) {
	r := &busRegistry{onKafka: s.System == "kafka"}
	if c.URL == "" && r.onKafka {
		c.URL = provider.BindingOf[kafkabinding.Server](s.Bindings).SchemaRegistryURL
	}
	if c.URL == "" {
		return r, nil
	}
	if c.User == "" && c.Token == "" {
		c.User = s.Credentials.User
		c.Password = s.Credentials.Password
		c.Token = s.Credentials.Token
	}
	c.NoRegister = c.NoRegister || s.NoCreate
	var err error
	r.client, err = NewRegistry(c)
	return r, err
}

var errNoRegistry = errors.New("the message's Kafka binding asks for a schema id, and no registry is known: " +
	"set schemaRegistryUrl in the server's binding, or pass bus.WithSchemaRegistry")

func (r *busRegistry) Frames(f model.Framing) (bool, error) {
	if r.client == nil && r.onKafka && f.(*Framing).Required {
		return false, errNoRegistry
	}
	return r.client != nil, nil
}

func (r *busRegistry) Frame(ctx context.Context, f model.Framing, m *provider.Outgoing, scratch []byte) ([]byte, error) {
	framing := f.(*Framing)
	topic := topicOf(m.Channel, m.Address)
	if m.Reply {
		topic = cmp.Or(kafkabinding.Of(m.Channel).Topic, m.Channel.Address, m.Channel.Name) // or each requester's address would get a subject
	}
	prefix, err := r.client.Prefix(ctx, framing, topic)
	switch {
	case err != nil:
		return scratch, err
	case framing.InHeader:
		m.Headers.Set(Header, string(prefix))
		return scratch, nil
	}
	scratch = append(scratch, prefix...)
	scratch = append(scratch, m.Body...)
	m.Body = scratch
	return scratch, nil
}

func (r *busRegistry) Unframe(ctx context.Context, f model.Framing, _ *provider.Channel, m *provider.Message) (model.Unframed, error) {
	framing := f.(*Framing)
	header := lastID(m.Headers)
	if !framing.Applies(header, m.Body) {
		return model.Unframed{Bare: true}, nil
	}
	payload, exact, err := r.client.Unframe(ctx, framing, header, m.Body)
	return model.Unframed{Payload: payload, Exact: exact}, err
}

func (r *busRegistry) OwnsHeader(name string) bool { return name == Header }

// lastID returns the value of the last [Header]. Confluent's serializers append theirs to the headers that they are given.
func lastID(headers provider.Headers) string {
	for _, h := range slices.Backward(headers) {
		if h.Name == Header {
			return h.Value
		}
	}
	return ""
}

// topicOf returns the topic that holds a channel's messages at an address.
func topicOf(c *provider.Channel, address string) string {
	topic := kafkabinding.Of(c).Topic
	if !strings.Contains(topic, "{") {
		return cmp.Or(topic, address)
	}
	template := c.Template()
	values, _ := template.Match(nil, address)
	for i, value := range values {
		topic = strings.ReplaceAll(topic, "{"+template.Params()[i].Name+"}", value)
	}
	return topic
}
