// Package jsonpointer writes and reads the JSON pointers of RFC 6901.
package jsonpointer

import "strings"

var (
	escaper   = strings.NewReplacer("~", "~0", "/", "~1")
	unescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// Escape returns a key as it stands in a pointer.
func Escape(key string) string { return escaper.Replace(key) }

// Of returns the pointer that leads through the keys.
func Of(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString("/" + Escape(key))
	}
	return pointer.String()
}

// Keys returns the keys that follow the pointer's first slash, unescaped.
func Keys(pointer string) []string {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		keys[i] = unescaper.Replace(key)
	}
	return keys
}
