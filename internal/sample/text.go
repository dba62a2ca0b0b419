package sample

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/spec"
)

func lengthLimits(s *spec.Schema) (least, most *int) { return s.MinLength, s.MaxLength }

// text draws what the format or else the name suggests. Where that does not fit, it follows the pattern or the limits.
func (d *drawer) text(name string, r rules) string {
	fits := func(text string) bool { return r.fitsText(text) && !strings.ContainsAny(text, d.avoid) }
	formatted := d.formattedBy(r)
	if formatted != "" && r.fitsText(formatted) {
		return formatted
	}
	if short := d.shortlyFormatted(r); short != "" && r.fitsText(short) {
		return short
	}
	if word := d.word(name); formatted == "" && fits(word) {
		return word
	}
	var patterns []string
	for _, s := range r {
		if s.Pattern != "" {
			patterns = append(patterns, s.Pattern)
		}
	}
	if len(patterns) == 0 {
		return r.toLength(pick(d, words...))
	}
	spelled := d.matchingWhere(pick(d, patterns...), fits)
	return r.toLength(spelled) // a pattern with no anchor at its end allows more text
}

func (d *drawer) formattedBy(r rules) string {
	for _, s := range r {
		if formatted := d.formatted(s.Format); formatted != "" {
			return formatted
		}
		if s.ContentEncoding == "base64" {
			return d.formatted("byte")
		}
	}
	return ""
}

// shortForms are for the formats whose usual texts a maxLength may rule out.
var shortForms = map[string]string{"email": "%c@x.test", "hostname": "%c.test", "uri": "urn:x:%c", "uri-reference": "/%c"}

func (d *drawer) shortlyFormatted(r rules) string {
	for _, s := range r {
		if form, ok := shortForms[s.Format]; ok {
			return fmt.Sprintf(form, 'a'+d.choose(26))
		}
	}
	return ""
}

// fitsText reports whether a text meets the patterns and the limits of length.
func (r rules) fitsText(text string) bool {
	length := utf8.RuneCountInString(text)
	return r.within(length, lengthLimits) == length &&
		!slices.ContainsFunc(r, func(s *spec.Schema) bool { return s.Pattern != "" && !matches(s.Pattern, text) })
}

// toLength cuts or pads a text to the limits of length.
func (r rules) toLength(text string) string {
	letters := []rune(text)
	length := r.within(len(letters), lengthLimits)
	for len(letters) < length {
		letters = append(letters, 'x')
	}
	return string(letters[:length])
}

// Times are drawn from one fixed year, so that a seed gives the same values on any day.
var firstInstant = time.Date(2026, time.March, 14, 9, 30, 0, 0, time.UTC)

const instantSeconds = 365 * 24 * 3600

func (d *drawer) instant() time.Time {
	return firstInstant.Add(time.Duration(d.choose(instantSeconds)) * time.Second)
}

// formatted returns a text of a format, or "" for a format that it does not know.
func (d *drawer) formatted(format string) string {
	switch format {
	case "date-time":
		return d.instant().Format(time.RFC3339)
	case "date":
		return d.instant().Format(time.DateOnly)
	case "time":
		return d.instant().Format("15:04:05Z")
	case "duration":
		return fmt.Sprintf("PT%dM", 1+d.choose(59))
	case "uuid":
		return fmt.Sprintf("%08x-%04x-4%03x-9%03x-%012x", d.random.Uint32(), d.random.IntN(1<<16), d.random.IntN(1<<12), d.random.IntN(1<<12), d.random.Uint64()>>16)
	case "email", "idn-email":
		return strings.ToLower(pick(d, firstNames...)+"."+pick(d, lastNames...)) + "@example.com"
	case "hostname", "idn-hostname":
		return pick(d, words...) + ".example.com"
	case "uri", "uri-reference", "url", "iri", "iri-reference":
		return "https://example.com/" + pick(d, words...)
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", 1+d.choose(254))
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", 1+d.choose(0xffff))
	case "byte":
		return base64.StdEncoding.EncodeToString([]byte(pick(d, words...)))
	case "json-pointer":
		return "/" + pick(d, words...)
	case "decimal", "double", "float":
		return fmt.Sprintf("%d.%02d", 1+d.choose(500), d.choose(100))
	case "int32", "int64", "uint32", "uint64":
		return fmt.Sprint(1 + d.choose(100_000))
	}
	return ""
}
