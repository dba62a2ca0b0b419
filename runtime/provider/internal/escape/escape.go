// Package escape spells header text that a broker would change or refuse.
package escape

import (
	"encoding/base64"
	"strings"
)

// Value starts an escaped header value. The digit is the format's version.
const Value = "=?evgen1?"

// Encode returns text as base64 after prefix.
func Encode(prefix, text string) string {
	return prefix + base64.RawURLEncoding.EncodeToString([]byte(text))
}

// Decode undoes Encode. It leaves alone what another program wrote with the same prefix.
func Decode(prefix, text string) string {
	if encoded, ok := strings.CutPrefix(text, prefix); ok {
		if decoded, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
			return string(decoded)
		}
	}
	return text
}
