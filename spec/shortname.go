package spec

import (
	"strings"
	"unicode"

	"github.com/evgen-dev/evgen/internal/classname"
)

// ShortName returns what to call the message in code if its name is that of a class or very long, and else "".
func (m *Message) ShortName() string { return classname.Short(m.Name, m.Title) }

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
		s.ShortName = classname.Short(s.Name, s.Title)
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
