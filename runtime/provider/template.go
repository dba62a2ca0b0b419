package provider

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Template is an address with parameters. It is immutable.
type Template struct {
	// literals has one more element than params: the text around them.
	literals []string
	params   []Param
	// separator divides levels: '/' in an address that has one, else '.', or zero for none.
	separator byte
}

// Template parses the channel's address. Braces that do not enclose a name are text.
func (c *Channel) Template() Template {
	t := Literal(c.Address)
	if c.Flat {
		t.separator = 0
	}
	for rest := c.Address; ; {
		before, after, _ := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(after, "}")
		if !closed || name == "" {
			return t
		}
		param := Param{Name: name}
		if i := slices.IndexFunc(c.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
			param = c.Params[i]
		}
		t.literals[len(t.params)] = before
		t.literals = append(t.literals, after)
		t.params = append(t.params, param)
		rest = after
	}
}

// Literal returns the template that is exactly address.
func Literal(address string) Template {
	t := Template{literals: []string{address}, separator: '.'}
	if strings.Contains(address, "/") {
		t.separator = '/'
	}
	return t
}

// Params returns the open parameters in address order. The caller must not change them.
func (t Template) Params() []Param { return t.params }

// Literals returns the text around the parameters, one more piece than [Template.Params].
// The caller must not change it.
func (t Template) Literals() []string { return t.literals }

// String returns the address with its parameters as {name}.
func (t Template) String() string {
	return t.join(func(i int) string { return "{" + t.params[i].Name + "}" })
}

func (t Template) join(value func(i int) string) string {
	if len(t.literals) == 1 {
		return t.literals[0]
	}
	var room [128]byte
	out := room[:0]
	for i, literal := range t.literals {
		out = append(out, literal...)
		if i < len(t.params) {
			out = append(out, value(i)...)
		}
	}
	return string(out)
}

// Filter returns the address for a broker whose levels are divided by separator,
// with each level that holds a parameter replaced by wildcard.
func (t Template) Filter(separator, wildcard string) string {
	const mark = "\x00"
	levels := strings.Split(t.join(func(int) string { return mark }), separator)
	for i, level := range levels {
		if strings.Contains(level, mark) {
			levels[i] = wildcard
		}
	}
	return strings.Join(levels, separator)
}

// Fill returns the address for values, given in the order of [Template.Params].
// It refuses a value that would change the address's shape: an empty one, or
// one with a separator, a wildcard, a control or reserved character, or text
// that a subscriber would read as the next parameter's.
func (t Template) Fill(values []string, reserved string) (string, error) {
	for i, p := range t.params {
		if err := t.check(p.Name, values[i], reserved); err != nil {
			return "", err
		}
	}
	address := t.join(func(i int) string { return values[i] })
	if len(t.params) > 1 {
		var room [8]string
		read, _ := t.Match(room[:0], address)
		for i, p := range t.params {
			if i >= len(read) || read[i] != values[i] {
				return "", fmt.Errorf("parameter %s: the value cannot be told from the text after it in %s", p.Name, t)
			}
		}
	}
	return address, nil
}

// Narrow returns the template with the named parameter fixed to value.
func (t Template) Narrow(name, value, reserved string) (Template, error) {
	if err := t.check(name, value, reserved); err != nil {
		return t, err
	}
	n := Template{literals: []string{t.literals[0]}, separator: t.separator}
	for i, p := range t.params {
		if p.Name == name {
			n.literals[len(n.params)] += value + t.literals[i+1]
		} else {
			n.params = append(n.params, p)
			n.literals = append(n.literals, t.literals[i+1])
		}
	}
	if len(n.params) == len(t.params) {
		return t, fmt.Errorf("address %s has no parameter %s", t, name)
	}
	return n, nil
}

func (t Template) check(name, value, reserved string) error {
	if value == "" {
		return fmt.Errorf("parameter %s: the value is empty", name)
	}
	var structural string
	switch t.separator {
	case '.':
		structural = ".*> "
	case '/':
		structural = "/+#"
	}
	for _, r := range value {
		if unicode.IsControl(r) || r == utf8.RuneError || strings.ContainsRune(structural, r) || strings.ContainsRune(reserved, r) {
			return fmt.Errorf("parameter %s: %q would change the shape of the address %s", name, r, t)
		}
	}
	return nil
}

// Match appends the parameter values of address to dst, in the order of
// [Template.Params], and reports whether address fits the template.
func (t Template) Match(dst []string, address string) ([]string, bool) {
	values, ok := t.match(dst, address)
	if !ok && slices.ContainsFunc(t.literals, func(s string) bool { return strings.ContainsAny(s, "+*#>") }) {
		return t.match(dst, t.masked(address))
	}
	return values, ok
}

// Covers reports whether each address of narrow is one of t.
func (t Template) Covers(narrow Template) bool {
	// A parameter matches any text, and so also a parameter in braces.
	_, ok := t.Match(nil, narrow.String())
	return ok
}

// masked puts the template's wildcard levels in place of those of address. Documents
// do write filters such as sensors/+/heat as addresses, and brokers then deliver by them.
func (t Template) masked(address string) string {
	separator := string(t.separator)
	own := strings.Split(t.String(), separator)
	levels := strings.Split(address, separator)
	for i, level := range own[:min(len(own), len(levels)+1)] {
		switch {
		case (level == "#" || level == ">") && i == len(own)-1:
			levels = append(levels[:i], level)
		case (level == "+" || level == "*") && i < len(levels):
			levels[i] = level
		}
	}
	return strings.Join(levels, separator)
}

func (t Template) match(dst []string, address string) ([]string, bool) {
	rest, ok := strings.CutPrefix(address, t.literals[0])
	for i := 0; ok && i < len(t.params); i++ {
		end := t.valueEnd(i, rest)
		if end <= 0 || strings.IndexByte(rest[:end], t.separator) >= 0 {
			return dst, false
		}
		dst = append(dst, rest[:end])
		rest, ok = strings.CutPrefix(rest[end:], t.literals[i+1])
	}
	return dst, ok && rest == ""
}

// valueEnd finds where parameter i ends in rest: before the closing text if it
// is the last, else after its longest enum value that fits, else at the first
// sight of the text that follows it.
func (t Template) valueEnd(i int, rest string) int {
	next := t.literals[i+1]
	if i == len(t.params)-1 {
		return len(rest) - len(next)
	}
	end := 0
	for _, v := range t.params[i].Enum {
		if after, ok := strings.CutPrefix(rest, v); ok && strings.HasPrefix(after, next) {
			end = max(end, len(v))
		}
	}
	if end > 0 || rest == "" {
		return end
	}
	return strings.Index(rest[1:], next) + 1
}

// CheckAddress refuses a whole address, given at run time, that a broker could
// read as a pattern or as more than an address. wildcards is [Capabilities.Wildcards].
func CheckAddress(address, wildcards string) error {
	refused := "{}" + wildcards
	for _, r := range address {
		if unicode.IsControl(r) || r == utf8.RuneError || strings.ContainsRune(refused, r) {
			return fmt.Errorf("an address cannot hold %q", r)
		}
	}
	return nil
}
