package system

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// patternIndex finds the patterns that may have an address in common with another, without trying them all.
// Two that do agree in every level in which neither has a wildcard.
type patternIndex map[layout]*patternGroup

// layout says where a pattern has wildcards.
type layout struct {
	separator step
	// levels has one byte for each level: fixedLevel or wildLevel.
	levels string
	// open says that any number of further levels may follow.
	open bool
}

const (
	fixedLevel = 'f'
	wildLevel  = 'w'
)

// patternGroup holds the patterns of one layout.
type patternGroup struct {
	entries []indexEntry
	// tables holds, for each layout that was looked up, the ids by the levels that are fixed in both layouts.
	tables map[layout]map[string][]int
}

type indexEntry struct {
	id     int
	levels []string
}

// split returns the layout and the levels of a pattern. They end before a wildcard that may match the separator.
func (p pattern) split(separator step) (layout, []string) {
	l := layout{separator: separator}
	var levels []string
	var text []byte
	kind := fixedLevel
	for _, s := range append(slices.Clip(p.steps), separator) {
		switch {
		case s == separator:
			levels = append(levels, string(text))
			l.levels += string(kind)
			text = text[:0]
			kind = fixedLevel
		case s >= 0:
			text = append(text, byte(s))
		case s == anything || p.separator != separator:
			l.open = true
			return l, levels
		default:
			kind = wildLevel
		}
	}
	return l, levels
}

// commonKey joins the levels that are fixed in both layouts.
func commonKey(a, b layout, levels []string) string {
	var key strings.Builder
	for i := range min(len(a.levels), len(b.levels)) {
		if a.levels[i] == fixedLevel && b.levels[i] == fixedLevel {
			key.WriteString(levels[i])
			key.WriteByte(0)
		}
	}
	return key.String()
}

// add files patterns under an id. It comes before the first find.
func (x patternIndex) add(id int, patterns []pattern) {
	for _, p := range patterns {
		l, levels := p.split(p.separator)
		if x[l] == nil {
			x[l] = &patternGroup{tables: map[layout]map[string][]int{}}
		}
		x[l].entries = append(x[l].entries, indexEntry{id, levels})
	}
}

// find returns ids in any order and with repeats. Among them is each that shares an address with one of the patterns.
func (x patternIndex) find(patterns []pattern) []int {
	var ids []int
	for _, p := range patterns {
		own, ownLevels := p.split(p.separator)
		for filed, group := range x {
			wanted := own
			levels := ownLevels
			if filed.separator != p.separator {
				wanted, levels = p.split(filed.separator)
			}
			if filed.open || wanted.open || len(filed.levels) == len(wanted.levels) {
				ids = append(ids, group.table(filed, wanted)[commonKey(filed, wanted, levels)]...)
			}
		}
	}
	return ids
}

func (g *patternGroup) table(filed, wanted layout) map[string][]int {
	table := g.tables[wanted]
	if table == nil {
		table = map[string][]int{}
		for _, e := range g.entries {
			key := commonKey(filed, wanted, e.levels)
			table[key] = append(table[key], e.id)
		}
		g.tables[wanted] = table
	}
	return table
}

// picked returns the items at the indexes, each once and in their own order.
func picked[T any](items []T, indexes []int) []T {
	slices.Sort(indexes)
	var found []T
	for _, i := range slices.Compact(indexes) {
		found = append(found, items[i])
	}
	return found
}

// directory finds the receivers that a sender may reach.
type directory struct {
	all   []*Endpoint
	names patternIndex
	// bound holds the indexes of the receivers on each AMQP exchange, and unkeyed those that ignore routing keys.
	bound, unkeyed map[string][]int
}

func newDirectory(receivers []*Endpoint) *directory {
	d := &directory{all: receivers, names: patternIndex{}, bound: map[string][]int{}, unkeyed: map[string][]int{}}
	for i, e := range receivers {
		d.names.add(i, e.patterns())
		for _, p := range e.places {
			d.bound[p.exchange] = append(d.bound[p.exchange], i)
			if p.everything {
				d.unkeyed[p.exchange] = append(d.unkeyed[p.exchange], i)
			}
		}
	}
	return d
}

func (d *directory) near(sender *Endpoint) []*Endpoint {
	indexes := d.names.find(sender.patterns())
	for _, p := range sender.places {
		if p.everything {
			indexes = append(indexes, d.bound[p.exchange]...)
		} else {
			indexes = append(indexes, d.unkeyed[p.exchange]...)
		}
	}
	return picked(d.all, indexes)
}

// patterns returns the endpoint's addresses in all of its places.
func (e *Endpoint) patterns() []pattern {
	var all []pattern
	for _, p := range e.places {
		all = slices.Concat(all, p.names, p.rooted)
	}
	return all
}

// ReceiversChannels returns those of the receiving application's channels that the link's events may belong to, in the
// document's order. It has each that shares the receiver's address or Kafka topic, or whose address matches that of
// either end, and it may have others. It is not safe for concurrent use.
func (l *Link) ReceiversChannels() []*wire.Channel {
	a := l.To.Application
	if a.channels == nil {
		a.channels = patternIndex{}
		for i, c := range a.Document.Channels {
			a.channels.add(i, channelPatterns(c))
		}
	}
	wanted := append(channelPatterns(l.To.Channel), verbatim(l.From.Channel.Spec.Address), verbatim(l.To.Channel.Spec.Address))
	return picked(a.Document.Channels, a.channels.find(wanted))
}

func channelPatterns(c *wire.Channel) []pattern {
	topic := cmp.Or(kafkabinding.Of(&c.Spec).Topic, c.Spec.Address)
	return append(patternsOf(&Endpoint{Channel: c}, c.Spec.Address, false), verbatim(topic))
}

// verbatim returns the pattern of one text, in which braces and wildcards stand for themselves.
func verbatim(text string) pattern { return pattern{literal(text), separatorOf(text)} }
