package site

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func placeOnNATS(r *record, m *provider.Outgoing) {
	r.Address.code("Subject", m.Address)
	r.addHeaders("Headers", m.Headers)
	r.header("Content-Type", m.ContentType)
	r.header(r.target.correlation, m.CorrelationID)
	if m.Reply || m.Channel.Transient {
		r.Address.code("Reply subject", m.ReplyTo)
		r.note("Publish with core NATS: no stream stores this subject.")
		return
	}
	r.header(r.target.replyTo, m.ReplyTo)
	r.header("Nats-Msg-Id", m.DedupID+"@"+m.Address)
	r.note("Publish through JetStream, and wait for its acknowledgement.")
}

func placeOnKafka(r *record, m *provider.Outgoing) {
	binding := kafkabinding.Of(m.Channel)
	topic := m.Address
	hidesAddress := len(binding.Sharers) > 0
	if binding.Topic != "" && !m.Reply {
		topic = binding.Topic
		address := m.Channel.Template()
		values, _ := address.Match(nil, m.Address)
		for i, value := range values {
			parameter := "{" + address.Params()[i].Name + "}"
			hidesAddress = hidesAddress || !strings.Contains(binding.Topic, parameter)
			topic = strings.ReplaceAll(topic, parameter, value)
		}
	}
	r.Address.code("Topic", topic)
	r.addKey(m.Key)
	r.addHeaders("Headers", m.Headers)
	r.header("content-type", m.ContentType)
	r.header(r.target.replyTo, m.ReplyTo)
	r.header(r.target.correlation, m.CorrelationID)
	if hidesAddress {
		r.header("evgen-address", m.Address)
	}
}

func placeOnRabbitMQ(r *record, m *provider.Outgoing) {
	binding := amqpbinding.Of(m.Channel)
	exchange := cmp.Or(binding.Exchange.Name, "amq.topic")
	key := m.Address
	if m.Reply || binding.Exchange.Type == "default" || binding.IsQueue && binding.Exchange.Name == "" {
		exchange = ""
		if key == m.Channel.Address {
			key = cmp.Or(binding.Queue.Name, key)
		}
	}
	r.Address.code("Exchange", exchange)
	if exchange == "" {
		r.Address.words("Exchange", "the default one, whose name is empty")
	}
	r.Address.code("Routing key", key)

	operation := provider.BindingOf[amqpbinding.Operation](m.Bindings)
	ownCorrelation, _ := m.Headers.Get("correlation_id")
	ownReplyTo, _ := m.Headers.Get("reply_to")
	r.property("message-id", m.DedupID)
	r.property("content-type", m.ContentType)
	r.property("type", provider.BindingOf[amqpbinding.Message](m.Bindings).Type)
	r.property(r.target.correlation, cmp.Or(m.CorrelationID, ownCorrelation))
	r.property(r.target.replyTo, cmp.Or(m.ReplyTo, ownReplyTo))
	if operation.NonPersistent || m.Channel.Transient || m.Reply {
		r.property("delivery-mode", "1")
	} else {
		r.property("delivery-mode", "2")
	}
	r.property("priority", nonZero(operation.Priority))
	r.property("expiration", nonZero(operation.Expiration.Milliseconds()))
	if operation.Timestamp {
		r.Properties.words("timestamp", "the time of the publish")
	}
	r.addHeaders("Headers", m.Headers)
	for i, keys := range [][]string{operation.CC, operation.BCC} {
		if len(keys) > 0 {
			r.Headers = append(r.Headers, fact{Name: []string{"CC", "BCC"}[i], Code: strings.Join(keys, ", "), Words: "an array of further routing keys"})
		}
	}
}

func placeOnMQTT(r *record, m *provider.Outgoing) {
	underPath := func(topic, written string) string {
		if r.target.path == "" || topic == "" || topic == replyAddress || strings.HasPrefix(written, r.target.path+"/") {
			return topic
		}
		return r.target.path + "/" + topic
	}
	operation := provider.BindingOf[mqttbinding.Operation](m.Bindings)
	levels := map[mqttbinding.QoS]string{mqttbinding.AtMostOnce: "0", mqttbinding.AtLeastOnce: "1", mqttbinding.ExactlyOnce: "2"}
	r.Address.code("Topic", underPath(m.Address, cmp.Or(m.Channel.Address, m.Address)))
	r.Address.code("QoS", levels[operation.QoS])
	r.Address.code("Retain", strconv.FormatBool(operation.Retain && !m.Reply))
	if !r.target.capabilities.Headers {
		return
	}
	message := provider.BindingOf[mqttbinding.Message](m.Bindings)
	r.property("Content Type", m.ContentType)
	r.property(r.target.replyTo, cmp.Or(underPath(m.ReplyTo, m.ReplyTo), message.ResponseTopic))
	r.property(r.target.correlation, m.CorrelationID)
	r.property("Message Expiry Interval", nonZero(int64(operation.MessageExpiry/time.Second)))
	if message.UTF8 {
		r.property("Payload Format Indicator", "1")
	}
	r.addHeaders("User properties", m.Headers)
}

func placeOnRedis(r *record, m *provider.Outgoing) {
	carrier := "The entry's field __data__"
	if m.Reply || m.Channel.Transient {
		r.Address.code("Pub/Sub channel", m.Address)
		carrier = "The published message"
	} else {
		stream := cmp.Or(m.Channel.Storage.Stream, providerkit.Shape(m.Channel))
		r.Address.code("Stream", stream)
		if m.Address != stream {
			r.Address.code("Field address", m.Address)
		}
		r.note("Append with XADD. If the server knows a wider address that covers this one, the entry goes to that one's stream, and has the field address.")
	}
	r.addHeaders("Headers", m.Headers)
	r.header("content-type", m.ContentType)
	r.header(r.target.replyTo, m.ReplyTo)
	r.header(r.target.correlation, m.CorrelationID)
	r.note(carrier + " holds the headers and the body, in FastStream's binary format, version 1.")
}

// urlPath returns the path of an address below the server's.
func (t target) urlPath(address string) string {
	if address == "/" {
		return "/" + t.path
	}
	return strings.TrimSuffix("/"+t.path, "/") + "/" + strings.TrimPrefix(address, "/")
}

func placeOnWebSocket(r *record, m *provider.Outgoing) {
	switch {
	case m.Reply:
		r.Address.words("Path", "that of the request's connection")
	case strings.Contains(m.Address, "/"):
		r.Address.code("Path", r.target.urlPath(m.Address))
	default: // an address that is no path names messages on the server's own connection
		r.Address.code("Path", r.target.urlPath("/"))
	}
	r.note("The body is one WebSocket message. Nothing else travels.")
}

func placeOnHTTP(r *record, m *provider.Outgoing) {
	operation := provider.BindingOf[httpbinding.Operation](m.Bindings)
	message := provider.BindingOf[httpbinding.Message](m.Bindings)
	if m.Reply {
		r.Address = append(r.Address, fact{Name: "Status", Code: strconv.Itoa(cmp.Or(message.StatusCode, 200)), Words: "in the response to the request"})
	} else {
		r.Address.code("Method", cmp.Or(operation.Method, "POST"))
		r.Address.code("Path", r.target.urlPath(m.Address))
		r.Address = append(r.Address, requiredFields("Query parameter ", operation.Query)...)
		r.note("This is a webhook. A server that streams the channel answers a GET with server-sent events, whose data is the body.")
	}
	// In HTTP, CloudEvents allows the content type only as Content-Type.
	const dataType = "ce-datacontenttype"
	escaped, _ := m.Headers.Get(dataType)
	contentType, _ := url.PathUnescape(escaped)
	r.addHeaders("Headers", slices.DeleteFunc(m.Headers, func(h provider.Header) bool { return h.Name == dataType }))
	r.header("content-type", cmp.Or(m.ContentType, contentType, httpbinding.Of(m.Channel).ContentType))
	r.Headers = append(r.Headers, requiredFields("", message.Headers)...)
}

func requiredFields(prefix string, fields []provider.Field) facts {
	var required facts
	for _, f := range fields {
		if f.Required {
			required = append(required, fact{Name: prefix + f.Name, Code: f.Default, Words: "the binding requires it"})
		}
	}
	return required
}
