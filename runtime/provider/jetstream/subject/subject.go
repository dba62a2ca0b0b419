// Package subject decides which NATS subjects a stream needs for a channel, and
// whether any stream may have them. It links no NATS client, so the generator
// warns by the same rules by which the provider refuses.
package subject

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// maxExpansion bounds the subjects that a channel's enums are multiplied into.
const maxExpansion = 256

// Filter returns the subject that matches every address of t.
func Filter(t provider.Template) string { return t.Filter(".", "*") }

// MaxLength leaves room for the rest of a protocol line. A server refuses one
// above 4096 bytes, after which the client never reconnects.
const MaxLength = 3072

// ErrTooLong is the fault of a subject above [MaxLength].
var ErrTooLong = fmt.Errorf("a NATS subject cannot be longer than %d bytes", MaxLength)

// Valid reports why NATS cannot carry the addresses of t, or nil if it can.
func Valid(t provider.Template) error {
	shortest := strings.Join(t.Literals(), "x")
	if len(shortest) > MaxLength {
		return ErrTooLong
	}
	for level := range strings.SplitSeq(shortest, ".") {
		switch {
		case level == "":
			return errors.New("a NATS subject cannot have an empty level")
		case level == "*" || level == ">":
			return fmt.Errorf("%q is a wildcard on NATS; write a parameter such as {id} in its place", level)
		case strings.ContainsFunc(level, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }):
			return errors.New("a NATS subject cannot hold a space or a control character")
		}
	}
	return nil
}

// Capture returns the subjects that a stream needs to store the channel, or the
// reason why no stream can.
func Capture(c *provider.Channel) ([]string, error) {
	t := c.Template()
	if err := Valid(t); err != nil {
		return nil, err
	}
	subjects := []string{Filter(t)}
	if first(subjects[0]) == "*" {
		subjects = expand(t, func(filter string) bool { return first(filter) == "*" })
	}
	for _, s := range subjects {
		switch first(s) {
		case "$JS", "$JSC", "$NRG", "$SYS", "$KV", "$O", "_INBOX", "_EVGEN", "_EVGEN_PEERS":
			return nil, fmt.Errorf("subjects under %s are reserved", first(s))
		case "*":
			if s != "*" {
				return nil, errors.New("no NATS stream can capture an address with an open parameter in its first level; " +
					"put a fixed level before it, give the parameter an enum, or set x-evgen durable: false")
			}
			if c.Storage.Stream == "" {
				return nil, errors.New(`NATS divides levels by ".", so a stream for this address would capture every subject of one level; ` +
					"divide it by dots, give its parameters an enum, or name a stream in x-evgen to allow that")
			}
		}
	}
	return subjects, nil
}

// Enumerate returns the channel's subjects with each enum parameter spelled out.
func Enumerate(c *provider.Channel) []string {
	return expand(c.Template(), func(string) bool { return true })
}

// expand fixes enum parameters, from the left, for as long as wanted says.
func expand(t provider.Template, wanted func(filter string) bool) []string {
	templates := []provider.Template{t}
	for _, p := range t.Params() {
		if !wanted(Filter(templates[0])) || len(templates)*len(p.Enum) > maxExpansion {
			break
		}
		var narrower []provider.Template
		for _, wide := range templates {
			for _, value := range p.Enum {
				// A value that Narrow refuses cannot be published either.
				if n, err := wide.Narrow(p.Name, value, Reserved); err == nil {
					narrower = append(narrower, n)
				}
			}
		}
		if len(narrower) > 0 {
			templates = narrower
		}
	}
	var subjects []string
	for _, t := range templates {
		subjects = Add(subjects, Filter(t))
	}
	return subjects
}

// Reserved holds the characters that would change the shape of a subject.
const Reserved = ".*> "

func first(subject string) string {
	level, _, _ := strings.Cut(subject, ".")
	return level
}

// Overlap reports whether some address matches both subjects.
func Overlap(a, b string) bool { return compare(a, b, true) }

// Covers reports whether every address that matches narrow matches wide.
func Covers(wide, narrow string) bool { return compare(wide, narrow, false) }

func compare(a, b string, either bool) bool {
	for {
		x, restA, moreA := strings.Cut(a, ".")
		y, restB, moreB := strings.Cut(b, ".")
		switch {
		case x == ">" || y == ">":
			return x == ">" || either
		case x != y && x != "*" && (y != "*" || !either):
			return false
		case !moreA || !moreB:
			return moreA == moreB
		}
		a = restA
		b = restB
	}
}

// Add returns subjects with s among them. A stream's subjects may not overlap,
// so those that would are replaced by the narrowest one that covers them.
func Add(subjects []string, s string) []string {
	for i, have := range subjects {
		if Covers(have, s) {
			return subjects
		}
		if Overlap(have, s) {
			return Add(slices.Delete(slices.Clone(subjects), i, i+1), widen(have, s))
		}
	}
	return append(slices.Clip(subjects), s)
}

func widen(a, b string) string {
	x := strings.Split(a, ".")
	y := strings.Split(b, ".")
	for i := range min(len(x), len(y)) {
		if x[i] == ">" || y[i] == ">" {
			return strings.Join(append(x[:i], ">"), ".")
		}
		if x[i] != y[i] {
			x[i] = "*"
		}
	}
	return strings.Join(x, ".")
}
