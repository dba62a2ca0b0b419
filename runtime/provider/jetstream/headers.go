package jetstream

import (
	"strings"
	"unicode/utf8"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/internal/percent"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/escape"
)

const (
	headerContentType   = "Content-Type"
	headerDataType      = "ce-datacontenttype"
	headerReplyTo       = "Evgen-Reply-To"
	headerCorrelationID = "Evgen-Correlation-Id"
	headerStatus        = "Status"
	brokerPrefix        = "Nats-"

	// escapedName starts a name that NATS would change or act on.
	escapedName = "Evgen-B64-"
)

// encoder turns messages into those of nats.go, reusing its memory each time.
type encoder struct {
	msg    nats.Msg
	values []string
}

func (e *encoder) encode(m *provider.Message) *nats.Msg {
	if e.msg.Header == nil {
		const own = 3
		e.msg.Header = make(nats.Header, len(m.Headers)+own)
		e.values = make([]string, 0, len(m.Headers)+own)
	}
	clear(e.msg.Header)
	e.msg.Subject = m.Address
	e.msg.Reply = ""
	e.msg.Data = m.Body
	e.values = e.values[:0]
	for _, h := range m.Headers {
		if !plainName(h.Name, m) {
			h.Name = escape.Encode(escapedName, h.Name)
		}
		e.add(h.Name, h.Value)
	}
	e.addUnlessEmpty(headerContentType, m.ContentType)
	e.addUnlessEmpty(headerCorrelationID, m.CorrelationID)
	return &e.msg
}

func (e *encoder) addUnlessEmpty(name, value string) {
	if value != "" {
		e.add(name, value)
	}
}

func (e *encoder) add(name, value string) {
	if earlier, repeated := e.msg.Header[name]; repeated {
		e.msg.Header[name] = append(earlier, encodeValue(value))
		return
	}
	e.values = append(e.values, encodeValue(value))
	n := len(e.values)
	e.msg.Header[name] = e.values[n-1 : n : n]
}

func plainName(name string, m *provider.Message) bool {
	switch name {
	case "", headerContentType, headerReplyTo, headerCorrelationID:
		return false
	case headerStatus:
		// With no body, clients take it for a notice from the server.
		return len(m.Body) > 0
	}
	for i := range len(name) {
		if !nameBytes[name[i]] {
			return false
		}
	}
	return !strings.HasPrefix(name, brokerPrefix) && !strings.HasPrefix(name, escapedName)
}

// nameBytes holds the characters of an HTTP token, which every client accepts.
var nameBytes = func() (set [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		set[c] = !strings.ContainsRune(`"(),/:;<=>?@[\]{}`, rune(c))
	}
	return set
}()

func encodeValue(value string) string {
	if plainValue(value) {
		return value
	}
	return escape.Encode(escape.Value, value)
}

func plainValue(value string) bool {
	for i := range len(value) {
		if value[i] < ' ' {
			return false
		}
	}
	return value == "" ||
		value[0] != ' ' && value[len(value)-1] != ' ' && !strings.HasPrefix(value, escape.Value) && utf8.ValidString(value)
}

// decode fills m from a received message, without the server's own headers.
func decode(m *provider.Message, msg *nats.Msg) {
	m.Address = msg.Subject
	m.Body = msg.Data
	m.Headers = make(provider.Headers, 0, len(msg.Header))
	for name, values := range msg.Header {
		if strings.HasPrefix(name, brokerPrefix) {
			continue
		}
		for _, value := range values {
			value = escape.Decode(escape.Value, value)
			switch name {
			case headerContentType:
				m.ContentType = value
			case headerReplyTo:
				m.ReplyTo = value
			case headerCorrelationID:
				m.CorrelationID = value
			default:
				if m.ContentType == "" && name == headerDataType {
					m.ContentType = percent.Decode(value)
				} else if m.ContentType == "" && len(name) == len(headerContentType) && strings.EqualFold(name, headerContentType) {
					m.ContentType = value
				}
				m.Headers = append(m.Headers, provider.Header{Name: escape.Decode(escapedName, name), Value: value})
			}
		}
	}
}

// status returns the code of a notice from the server, or "" for anything else.
func status(msg *nats.Msg) string {
	if len(msg.Data) > 0 || msg.Reply != "" {
		return ""
	}
	return msg.Header.Get(headerStatus)
}

const (
	statusNotFound     = "404"
	statusNoResponders = "503"
)
