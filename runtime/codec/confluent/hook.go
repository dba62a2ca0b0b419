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
	client        *Registry
	bindingsApply bool
}

// OpenRegistry is how a bus reaches the registry that its server's binding names.
func (*Framing) OpenRegistry(s model.RegistrySettings) (model.Registry, error) {
	return Config{}.OpenRegistry(s)
}

// OpenRegistry is how a bus reaches the registry that it was given. The document's own belongs to its Kafka server.
func (c Config) OpenRegistry(s model.RegistrySettings) (model.Registry, error) {
	r := &busRegistry{bindingsApply: s.BindingsApply}
	if c.URL == "" && r.bindingsApply {
		c.URL = provider.BindingOf[kafkabinding.Server](s.Bindings).SchemaRegistryURL
	}
	if c.URL == "" {
		return r, nil
	}
	if c.User == "" && c.Token == "" && c.TokenFunc == nil {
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
	if r.client == nil && r.bindingsApply && f.(*Framing).Required {
		return false, errNoRegistry
	}
	return r.client != nil, nil
}

func (r *busRegistry) Frame(ctx context.Context, f model.Framing, m *provider.Outgoing, scratch []byte) ([]byte, error) {
	framing := f.(*Framing)
	if framing.ReadOnly {
		return scratch, nil
	}
	topic := topicOf(m.Channel, m.Address)
	if m.Reply {
		topic = replyTopic(m.Channel)
	}
	prefix, err := r.client.Prefix(ctx, framing, topic)
	if err != nil {
		return scratch, err
	}
	if framing.InHeader {
		m.Headers.Set(framing.header(), string(prefix))
		prefix = nil
	}
	payload := framing.part(&m.Message)
	if format, ok := framing.Format.(trimmer); ok {
		payload = format.Trim(payload)
	}
	switch {
	case framing.OfKey:
		m.Key = string(prefix) + string(payload)
	case framing.InHeader:
		m.Body = payload
	default:
		scratch = append(scratch, prefix...)
		scratch = append(scratch, payload...)
		m.Body = scratch
	}
	return scratch, nil
}

// part returns the part of a message that f is about.
func (f *Framing) part(m *provider.Message) []byte {
	if f.OfKey {
		return []byte(m.Key)
	}
	return m.Body
}

func (r *busRegistry) Unframe(ctx context.Context, f model.Framing, c *provider.Channel, m *provider.Message) (model.Unframed, error) {
	framing := f.(*Framing)
	header := lastHeader(m.Headers, framing.header())
	data := framing.part(m)
	if !framing.Applies(header, data) {
		return model.Unframed{Bare: true}, nil
	}
	payload, exact, err := r.client.Unframe(ctx, framing, readTopic(c, m.Address), header, data)
	return model.Unframed{Payload: payload, Exact: exact}, err
}

func (r *busRegistry) OwnsHeader(name string) bool { return name == Header || name == KeyHeader }

// lastHeader returns the last value of a header. Confluent's serializers append theirs to the headers that they are given.
func lastHeader(headers provider.Headers, name string) string {
	for _, h := range slices.Backward(headers) {
		if h.Name == name {
			return h.Value
		}
	}
	return ""
}

// replyTopic names the subject of a channel's replies. Otherwise each requester's address would get one.
func replyTopic(c *provider.Channel) string {
	return cmp.Or(kafkabinding.Of(c).Topic, c.Address, c.Name)
}

// readTopic returns the topic under whose subject a received message's schema should be.
func readTopic(c *provider.Channel, address string) string {
	if c.Address == "" {
		return replyTopic(c)
	}
	return topicOf(c, address)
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
