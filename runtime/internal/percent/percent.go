// Package percent encodes a header's value as the HTTP and NATS bindings of CloudEvents ask.
package percent

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Encode escapes quotes, percent signs and every byte that is not visible ASCII.
func Encode(value string) string {
	var out []byte
	done := 0
	for i := range len(value) {
		if b := value[i]; b <= ' ' || b > '~' || b == '"' || b == '%' {
			out = fmt.Appendf(append(out, value[done:i]...), "%%%02X", b)
			done = i + 1
		}
	}
	if out == nil {
		return value
	}
	return string(out) + value[done:]
}

// Decode undoes [Encode], and the quoting of older senders. It leaves a value
// that is not well formed as it is, since some senders encode nothing.
func Decode(value string) string {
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
