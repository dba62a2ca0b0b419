package routing

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// address stands for some of a channel's addresses: those of a template whose remaining parameters may have any value.
type address struct{ template provider.Template }

// maxAddresses bounds how far a channel's enums are spelled out.
const maxAddresses = 256

// addressesOf returns the addresses of a channel, with the given parameters fixed.
func addressesOf(c *wire.Channel, fixed map[string]string) []address {
	if c.Spec.Address == "" {
		return nil
	}
	all := []address{{c.Spec.Template()}}
	for _, p := range c.Spec.Params {
		values := p.Enum
		if value := fixed[p.Name]; value != "" {
			values = []string{value}
		}
		if len(all)*len(values) > maxAddresses {
			continue
		}
		var narrowed []address
		for _, a := range all {
			for _, value := range values {
				if t, err := a.template.Narrow(p.Name, value, ""); err == nil {
					narrowed = append(narrowed, address{t})
				}
			}
		}
		if len(narrowed) > 0 {
			all = narrowed
		}
	}
	return all
}

// otherText is text that no filter names, so that what matches it matches any.
const otherText = "\x00"

func (a address) sample() string { return strings.Join(a.template.Literals(), otherText) }

var wildcardLevel = regexp.MustCompile(`(^|[./])[+*#>]([./]|$)`)

// head returns the text that a broker's filter such as sensors/+/heat starts with, if the address is written as one.
func (a address) head() (text string, isFilter bool) {
	text = a.sample()
	at := wildcardLevel.FindStringIndex(text)
	if at == nil {
		return "", false
	}
	text, _, _ = strings.Cut(text[:at[0]], otherText)
	return text, true
}

// step is one character of a glob, or a run of one or more characters other than except.
type step struct {
	run          bool
	char, except byte
}

func literal(text string) (steps []step) {
	for _, c := range []byte(text) {
		steps = append(steps, step{char: c})
	}
	return steps
}

func (a address) steps() []step {
	literals := a.template.Literals()
	value := step{run: true}
	if text := a.sample(); !strings.Contains(text, "/") {
		value.except = '.'
	} else if !strings.Contains(text, ".") {
		value.except = '/'
	}
	steps := literal(literals[0])
	for _, text := range literals[1:] {
		steps = append(append(steps, value), literal(text)...)
	}
	return steps
}

func prefix(text string) func(address) truth {
	exact := literal(text)
	return glob(broker.Prefix(text).Matches, exact, append(slices.Clip(exact), step{run: true}))
}

func pattern(text string) func(address) truth {
	p, _ := broker.ParsePattern(text) // the reader has checked it
	steps := literal(text)
	for i, s := range steps {
		switch s.char {
		case '*':
			steps[i] = step{run: true, except: p.Separator(i)}
		case '>':
			steps[i] = step{run: true}
		}
	}
	return glob(p.Matches, steps)
}

// glob returns the test of whether all, some or none of an address's values match.
func glob(matches func(string) bool, forms ...[]step) func(address) truth {
	return func(a address) truth {
		overlaps := func(steps []step) bool {
			return slices.ContainsFunc(forms, func(form []step) bool { return overlap(form, steps) })
		}
		switch head, isFilter := a.head(); {
		case isFilter:
			return min(maybe, truthOf(matches(head) || overlaps(append(literal(head), step{run: true}))))
		case matches(a.sample()):
			return yes
		case len(a.template.Params()) > 0 && overlaps(a.steps()):
			return maybe
		}
		return no
	}
}

// overlap reports whether some text fits both globs.
func overlap(a, b []step) bool {
	seen := map[[2]int]bool{}
	for queue := [][2]int{{0, 0}}; len(queue) > 0; queue = queue[1:] {
		i := queue[0][0]
		j := queue[0][1]
		if i == len(a) && j == len(b) {
			return true
		}
		if i == len(a) || j == len(b) || seen[queue[0]] || !share(a[i], b[j]) {
			continue
		}
		seen[queue[0]] = true
		queue = append(queue, [2]int{i + 1, j + 1})
		if a[i].run {
			queue = append(queue, [2]int{i, j + 1})
		}
		if b[j].run {
			queue = append(queue, [2]int{i + 1, j})
		}
	}
	return false
}

// share reports whether one character can satisfy both steps.
func share(a, b step) bool {
	switch {
	case a.run && b.run:
		return true
	case a.run:
		return a.except != b.char
	case b.run:
		return b.except != a.char
	}
	return a.char == b.char
}
