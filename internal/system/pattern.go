package system

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// pattern is a set of addresses. Its steps are bytes that stand for themselves, and the wildcards below.
type pattern struct {
	steps     []step
	separator step
}

type step int16

const (
	oneInLevel  step = -1 - iota // one byte that is not the separator
	restOfLevel                  // any number of them
	anything                     // any number of bytes
)

// noSeparator is no byte, and is the separator of an address that has no levels.
const noSeparator step = 256

// maxPatterns limits how many combinations of listed parameter values are told apart.
const maxPatterns = 256

// free stands in an address for a byte that both patterns leave open.
const free = "\x00"

// patternsOf returns the addresses that a name with the endpoint's parameters stands for.
// If listed is set, a parameter has only the values that the document lists.
func patternsOf(e *Endpoint, name string, listed bool) []pattern {
	channel := e.Channel.Spec
	channel.Address = name
	template := channel.Template()
	separator := separatorOf(name)
	if channel.Flat {
		separator = noSeparator
	}
	all := [][]step{literal(template.Literals()[0])}
	for i, p := range template.Params() {
		choices := [][]step{{oneInLevel, restOfLevel}}
		if values := e.ListedValues(p); listed && len(values) > 0 && len(values)*len(all) <= maxPatterns {
			choices = nil
			for _, value := range values {
				choices = append(choices, literal(value))
			}
		}
		var longer [][]step
		for _, steps := range all {
			for _, choice := range choices {
				longer = append(longer, slices.Concat(steps, choice, literal(template.Literals()[i+1])))
			}
		}
		all = longer
	}
	for _, steps := range all {
		if n := len(steps); n > 2 && steps[n-1] == '#' && steps[n-2] == separator {
			all = append(all, steps[:n-2]) // it also matches no level at all
		}
	}
	patterns := make([]pattern, len(all))
	for i, steps := range all {
		patterns[i] = pattern{withWildcards(steps, separator), separator}
	}
	return patterns
}

func separatorOf(name string) step {
	if strings.Contains(name, "/") || name == "+" { // only MQTT has that wildcard
		return '/'
	}
	return '.'
}

// ListedValues returns the only values that the endpoint gives a parameter, or nil.
func (e *Endpoint) ListedValues(param provider.Param) []string {
	if e.Sink != nil {
		for _, p := range e.Sink.Params {
			if p.Name.Value == param.Name && p.At == nil {
				return []string{p.Value.Value}
			}
		}
	}
	return param.Enum
}

func literal(text string) []step {
	steps := make([]step, len(text))
	for i := range len(text) {
		steps[i] = step(text[i])
	}
	return steps
}

// withWildcards reads the levels + and *, and a last level # or >, as brokers do.
func withWildcards(steps []step, separator step) []step {
	var out []step
	for i, s := range steps {
		last := i == len(steps)-1
		wholeLevel := (i == 0 || steps[i-1] == separator) && (last || steps[i+1] == separator)
		switch {
		case wholeLevel && (s == '+' || s == '*'):
			out = append(out, oneInLevel, restOfLevel)
		case wholeLevel && last && (s == '#' || s == '>'):
			out = append(out, anything)
		default:
			out = append(out, s)
		}
	}
	return out
}

// intersect returns a shortest address that is in both sets.
func (p pattern) intersect(q pattern) (string, bool) {
	// Most pairs differ in their first or last bytes.
	for i := 0; i < min(len(p.steps), len(q.steps)) && p.steps[i] >= 0 && q.steps[i] >= 0; i++ {
		if p.steps[i] != q.steps[i] {
			return "", false
		}
	}
	for i, j := len(p.steps)-1, len(q.steps)-1; i >= 0 && j >= 0 && p.steps[i] >= 0 && q.steps[j] >= 0; i, j = i-1, j-1 {
		if p.steps[i] != q.steps[j] {
			return "", false
		}
	}

	type state struct{ p, q int }
	reached := map[state]string{{}: ""}
	queue := []state{{}}
	visit := func(next state, address string) {
		if _, seen := reached[next]; !seen {
			reached[next] = address
			queue = append(queue, next)
		}
	}
	for len(queue) > 0 {
		at := queue[0]
		queue = queue[1:]
		address := reached[at]
		if at.p == len(p.steps) && at.q == len(q.steps) {
			return address, true
		}
		if p.repeatsAt(at.p) {
			visit(state{at.p + 1, at.q}, address)
		}
		if q.repeatsAt(at.q) {
			visit(state{at.p, at.q + 1}, address)
		}
		if at.p == len(p.steps) || at.q == len(q.steps) {
			continue
		}
		b := max(p.steps[at.p], q.steps[at.q])
		if b < 0 {
			b = step(free[0])
		}
		nextP, inP := p.advance(at.p, b)
		nextQ, inQ := q.advance(at.q, b)
		if inP && inQ {
			visit(state{nextP, nextQ}, address+string([]byte{byte(b)}))
		}
	}
	return "", false
}

func (p pattern) repeatsAt(i int) bool {
	return i < len(p.steps) && (p.steps[i] == restOfLevel || p.steps[i] == anything)
}

// advance returns the step that follows when step i reads the byte b, and whether it can.
func (p pattern) advance(i int, b step) (int, bool) {
	switch p.steps[i] {
	case anything:
		return i, true
	case restOfLevel:
		return i, b != p.separator
	case oneInLevel:
		return i + 1, b != p.separator
	}
	return i + 1, b == p.steps[i]
}
