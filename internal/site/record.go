package site

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// record is a message's example as it travels on one channel and transport.
type record struct {
	Transport string
	Channel   link

	Address, Properties, Headers facts
	// HeadersTitle is the protocol's word for headers.
	HeadersTitle string
	// Body is empty where BodyNote says all.
	Body, BodyNote string
	Notes          []string

	target  target
	channel *wire.Channel
	message *messagePage
}

// maxBody is the size in bytes of the largest body that is repeated for each transport.
const maxBody = 4 << 10

// meanings explains the CloudEvents attributes, and the headers of evgen's and the brokers' own, by their names.
var meanings = map[string]string{
	"id":            "new for each event, and the same when a send is repeated",
	"source":        "names the sender",
	"time":          "when it happened",
	"type":          "tells receivers which message this is",
	"dataversion":   "the message's version",
	"correlationid": "that of the event that caused this one, or else its own id",
	"partitionkey":  "events with one key are handled in order",
	"Nats-Msg-Id":   "the id, @ and the subject: JetStream drops a repeat",
	"message-id":    "the event's id",
	"evgen-address": "the address, which the topic alone does not tell",
}

func (r *record) note(text string) { r.Notes = append(r.Notes, text) }

func (r *record) header(name, value string) {
	if value != "" {
		r.Headers = append(r.Headers, fact{Name: name, Code: value, Words: r.meaning(name)})
	}
}

func (r *record) property(name, value string) {
	if value != "" {
		r.Properties = append(r.Properties, fact{Name: name, Code: value, Words: r.meaning(name)})
	}
}

func (r *record) addHeaders(title string, headers provider.Headers) {
	r.HeadersTitle = title
	for _, h := range headers {
		r.Headers = append(r.Headers, fact{Name: h.Name, Code: shorten(h.Value, maxBody), Words: r.meaning(h.Name)})
	}
}

func (r *record) meaning(name string) string {
	if declared := r.message.Wire.Headers; declared != nil {
		for _, f := range declared.Fields {
			if f.Name == name {
				return "from the message's header schema"
			}
		}
	}
	switch name {
	case r.target.correlation:
		return "ties a reply to its request"
	case r.target.replyTo:
		return "where the reply goes"
	}
	if attribute, ok := strings.CutPrefix(name, r.target.capabilities.AttributePrefix); ok {
		return meanings[attribute]
	}
	if strings.Contains(name, "-") {
		return meanings[name]
	}
	return ""
}

func (r *record) addKey(key string) {
	switch {
	case key == "":
	case r.message.Wire.AvroKey != nil:
		r.Address = append(r.Address, fact{Name: "Key", Code: hexadecimal([]byte(key)), Words: "Avro, in hexadecimal"})
	default:
		r.Address.code("Key", key)
	}
}

// describe fills the record from what the provider would be given.
func (r *record) describe(m *provider.Outgoing, f framings) {
	if i := slices.IndexFunc(r.message.endpoints, r.isReply); i >= 0 {
		r.describeReply(m, r.message.endpoints[i])
	}
	if m.Address == runTimeAddress {
		r.note(runTimeAddress + " stands for an address that the document leaves to run time.")
	}
	r.target.place(r, m)
	if m.ReplyTo == replyAddress && r.target.replyTo != "" {
		r.note(replyAddress + " stands for an address that only the requester reads. Subscribe to it before you send.")
	}
	if r.target.capabilities.EscapeAttributes && slices.ContainsFunc(r.Headers, func(h fact) bool { return h.Name == "ce-id" }) {
		r.note("In ce- headers, percent-encode spaces, quotes, percent signs and all that is not printable ASCII.")
	}
	r.describeBody(m.Body)
	if r.target.transport == kafka {
		r.describeFraming(f.key, "key", confluent.KeyHeader)
		if r.channel.Envelope != spec.EnvelopeStructured && r.channel.Envelope != spec.EnvelopeFlat {
			r.describeFraming(f.payload, "body", confluent.Header)
		}
	}
}

func (r *record) isReply(e *endpoint) bool { return e.Channel == r.channel && e.Request != nil }

func (r *record) describeReply(m *provider.Outgoing, e *endpoint) {
	if e.AnswersAnywhere() || r.target.capabilities.Exchanges {
		m.Reply = true
		m.Address = replyAddress
		if !r.target.capabilities.Directed {
			r.note(replyAddress + " stands for the address that the request names.")
		}
	}
	if r.target.correlation != "" {
		r.note("If the request has " + r.target.correlation + ", copy it to the reply.")
	}
}

func (r *record) describeBody(body []byte) {
	isWrapped := r.channel.Envelope == spec.EnvelopeStructured || r.channel.Envelope == spec.EnvelopeFlat
	switch {
	case r.message.Wire.Info.Encrypt:
		r.BodyNote = "CIPHERTEXT stands for the payload, sealed with AES-256-GCM in the frame that the page Encryption of evgen's manual describes."
		r.Body = "CIPHERTEXT"
		if isWrapped {
			r.Body = strings.Replace(string(body), base64.StdEncoding.EncodeToString([]byte(ciphertext)), "BASE64_OF_CIPHERTEXT", 1)
		}
	case len(body) == 0:
		r.BodyNote = "The body is empty."
	case len(body) > maxBody && isWrapped:
		r.BodyNote = fmt.Sprintf("These are the first of %d bytes.", len(body))
		r.Body = shorten(string(body), maxBody)
	case len(body) > maxBody:
		r.BodyNote = fmt.Sprintf("The body is the payload alone, which for the example takes %d bytes.", len(body))
	case isText(body):
		r.Body = string(body)
	default:
		r.BodyNote = count(len(body), "byte") + ", in hexadecimal."
		r.Body = hexadecimal(body)
	}
}

// describeFraming says what a schema registry adds to a part of a Kafka record.
func (r *record) describeFraming(f *confluent.Framing, part, header string) {
	if f == nil || f.ReadOnly || !f.Required && !r.target.hasRegistry {
		return
	}
	_, schema, selector := f.Format.Describe()
	prefix := strings.TrimSpace("00 XX XX XX XX " + hexadecimal(selector))
	place := "Before the " + part + " go"
	if f.InHeader {
		place = "The header " + header + " holds"
	}
	subject := f.Subject(r.Address[0].Code, schema.Name)
	r.note(fmt.Sprintf("%s the bytes %s, where XX is the id of the schema under the registry's subject %s, big-endian. Confluent's serializers do this.", place, prefix, subject))
}

func isText(body []byte) bool {
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
	return utf8.Valid(body) && !strings.ContainsFunc(string(body), isControl)
}

func hexadecimal(data []byte) string { return fmt.Sprintf("% x", data) }
