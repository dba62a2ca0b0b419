// Package classname shortens the names that tools such as Springwolf and NJsonSchema take from classes, with their packages.
package classname

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// dotted matches three or more identifiers with dots between them, of which the last starts with a capital.
	dotted     = regexp.MustCompile(`(?:[\pL_][\pL\d_]*\.){2,}\p{Lu}[\pL\d_]*`)
	capital    = regexp.MustCompile(`^\p{Lu}`)
	secondWord = regexp.MustCompile(`\p{Ll}\p{Lu}`)
	identifier = regexp.MustCompile(`^\pL[\pL\d_]*$`)
)

// Short returns the title or the class's own name for a name that holds a package or is very long, and else "".
func Short(name, title string) string {
	const tooLong, shortEnough = 64, 40
	short := dotted.ReplaceAllStringFunc(name, withoutPackage)
	switch {
	case short != name && identifier.MatchString(title):
		return title
	case len(short) > tooLong && title != "" && len(title) <= shortEnough:
		return title
	case short != name:
		return short
	}
	return ""
}

// withoutPackage leaves a name such as Shop.Order.Created or shop.order.V1 whole, since it is no class's.
func withoutPackage(name string) string {
	parts := strings.Split(name, ".")
	last := parts[len(parts)-1]
	switch {
	case !strings.ContainsFunc(last, unicode.IsLower):
		return name
	case secondWord.MatchString(last):
		return last
	case !capital.MatchString(name):
		// One word may say little without the class around it, as in com.shop.Order.Created.
		return strings.Join(parts[max(len(parts)-2, slices.IndexFunc(parts, capital.MatchString)):], ".")
	case len(parts) > 3:
		return last
	}
	return name
}
