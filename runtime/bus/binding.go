package bus

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// This file holds what the protocol bindings of CloudEvents ask beyond a prefix.

// natsDataType is where the NATS binding has the content type in binary mode.
const natsDataType = "ce-datacontenttype"

func (c *core) onNATS() bool { return c.caps.System == "nats" }

// attributeName returns a header's name without the prefix of attributes. AMQP's has two spellings.
func (c *core) attributeName(header string) (name string, ok bool) {
	prefix := c.caps.AttributePrefix
	if len(header) <= len(prefix) {
		return "", false
	}
	start := header[:len(prefix)]
	return header[len(prefix):], strings.EqualFold(start, prefix) || prefix == "cloudEvents_" && start == "cloudEvents:"
}

func mustEscape(b byte) bool { return b <= ' ' || b > '~' || b == '"' || b == '%' }

// escape percent-encodes an attribute's value on NATS.
func (c *core) escape(value string) string {
	if !c.onNATS() {
		return value
	}
	var out []byte
	done := 0
	for i := range len(value) {
		if mustEscape(value[i]) {
			out, done = fmt.Appendf(append(out, value[done:i]...), "%%%02X", value[i]), i+1
		}
	}
	if out == nil {
		return value
	}
	return string(out) + value[done:]
}

// unescape undoes escape, and the quoting of older senders. It leaves a value
// that is not well formed as it is, since some senders encode nothing.
func (c *core) unescape(value string) string {
	if !c.onNATS() {
		return value
	}
	if strings.HasPrefix(value, `"`) {
		if bare, err := strconv.Unquote(value); err == nil {
			value = bare
		}
	}
	if strings.Contains(value, "%") {
		if decoded, err := url.PathUnescape(value); err == nil {
			return decoded
		}
	}
	return value
}
