// Package percent encodes a header's value as the HTTP and NATS bindings of CloudEvents ask.
package percent

import "fmt"

// Encode escapes quotes, percent signs and every byte that is not visible ASCII.
func Encode(value string) string {
	var out []byte
	done := 0
	for i := range len(value) {
		if b := value[i]; b <= ' ' || b > '~' || b == '"' || b == '%' {
			out, done = fmt.Appendf(append(out, value[done:i]...), "%%%02X", b), i+1
		}
	}
	if out == nil {
		return value
	}
	return string(out) + value[done:]
}
