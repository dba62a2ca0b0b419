package spec

import (
	"regexp"
	"strings"
	"unicode"
)

// Tools such as Springwolf and NJsonSchema name schemas and messages after classes, with their packages.

var (
	// dottedClass matches three or more identifiers with dots between them, of which the last is like a class's name.
	dottedClass = regexp.MustCompile(`(?:[\pL_][\pL\d_]*\.){2,}\p{Lu}[\pL\d_]*`)
	lowerCase   = regexp.MustCompile(`\p{Ll}`)
	secondWord  = regexp.MustCompile(`\p{Ll}\p{Lu}`)
	identifier  = regexp.MustCompile(`^\pL[\pL\d_]*$`)
)

// ShortName returns what to call the message in code if its name is that of a class or very long, and else "".
func (m *Message) ShortName() string { return shortName(m.Name, m.Title) }

func shortName(name, title string) string {
	const tooLong, shortEnough = 64, 40
	short := dottedClass.ReplaceAllStringFunc(name, withoutPackage)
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

// withoutPackage returns the last part of a class's name. A name such as Shop.Order.Created or a.b.V1 stays whole.
func withoutPackage(dotted string) string {
	parts := strings.Split(dotted, ".")
	last := parts[len(parts)-1]
	inPackage := len(parts) > 3 || secondWord.MatchString(last) || dotted[0] >= 'a' && dotted[0] <= 'z'
	if inPackage && lowerCase.MatchString(last) {
		return last
	}
	return dotted
}

// shortenNames gives each schema its ShortName, unless another has that name or wants it too.
func (l *loader) shortenNames() {
	users := map[string]map[string]bool{}
	use := func(word, name string) {
		key := lettersOf(word)
		if users[key] == nil {
			users[key] = map[string]bool{}
		}
		users[key][name] = true
	}
	for _, s := range l.met {
		s.ShortName = shortName(s.Name, s.Title)
		use(s.Name, s.Name)
		use(s.ShortName, s.Name)
	}
	for _, s := range l.met {
		if len(users[lettersOf(s.ShortName)]) > 1 {
			s.ShortName = ""
		}
	}
}

// lettersOf returns what names that become one Go identifier have in common.
func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
