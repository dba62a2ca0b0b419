package routing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/spec"
)

// hop is a trigger with one message in hand. A copy keeps its message, so a cycle is a cycle of one message.
type hop struct {
	route   *Route
	message *wire.Message
}

// edge leads to a trigger that can match the copy that a sink makes.
type edge struct {
	sink *Sink
	to   hop
}

// checkCopies follows the copies that channel sinks make.
func (c *checker) checkCopies(routes []*Route) {
	type place struct {
		address string
		message *wire.Message
	}
	// Channels that share an address get each other's events.
	at := func(channel *wire.Channel, m *wire.Message) place {
		return place{strings.Join(channel.Spec.Template().Literals(), otherText), m}
	}
	watchers := map[place][]*Route{}
	for _, r := range routes {
		for _, w := range r.Watches {
			for _, m := range w.Messages {
				watchers[at(w.Channel, m)] = append(watchers[at(w.Channel, m)], r)
			}
		}
	}
	// Many triggers forward to one place, and who takes a copy there is worked out once.
	takers := map[place][]*Route{}
	take := func(s *Sink, m *wire.Message) []*Route {
		constants := map[string]string{}
		for name, p := range s.Fill {
			constants[name] = p.Value
		}
		key := place{fmt.Sprintf("%q %q", s.Channel.Spec.Name, constants), m}
		if _, known := takers[key]; !known {
			addresses := addressesOf(s.Channel, constants)
			takers[key] = slices.DeleteFunc(slices.Clone(watchers[at(s.Channel, m)]), func(other *Route) bool {
				return len(other.Source.From) == 0 && marks(s.Channel, m) || !c.canMatch(other, m, addresses, true)
			})
		}
		return takers[key]
	}
	var hops []hop
	edges := map[hop][]edge{}
	for _, r := range routes {
		for _, s := range forwarding(r) {
			for _, m := range r.Messages() {
				from := hop{r, m}
				hops = append(hops, from)
				for _, other := range take(s, m) {
					if len(other.Source.From) == 0 {
						c.reportUnmarked(r, s, other)
					} else if len(forwarding(other)) > 0 {
						edges[from] = append(edges[from], edge{s, hop{other, m}})
					}
				}
			}
		}
	}
	c.checkCycles(hops, edges)
}

func forwarding(r *Route) []*Sink {
	return slices.DeleteFunc(r.Sinks(), func(s *Sink) bool { return s.Channel == nil })
}

// marks reports whether a copy of m on the channel can say that it is one.
func marks(channel *wire.Channel, m *wire.Message) bool {
	return channel.Envelope == spec.EnvelopeStructured || channel.Envelope != spec.EnvelopeNone && !m.Info.ClosedHeaders
}

func (c *checker) reportUnmarked(r *Route, s *Sink, watcher *Route) {
	c.diags.Errorf(watcher.Source.Name.Pos, "%q would get an event twice: %q forwards it to %q, where no envelope marks it as a copy",
		watcher.Source.Name.Value, r.Source.Name.Value, s.Target.Value).
		WithFix("name the channels to watch in from, or give %q an envelope that has room for the mark", s.Target.Value)
}

func (c *checker) checkCycles(hops []hop, edges map[hop][]edge) {
	// path holds the edges being followed, and entered the length that it had when each of their hops was reached.
	var path []edge
	entered := map[hop]int{}
	done := map[hop]bool{}
	reported := map[*Sink]bool{}
	var visit func(hop)
	visit = func(h hop) {
		entered[h] = len(path)
		for _, e := range edges[h] {
			path = append(path, e)
			switch start, seen := entered[e.to]; {
			case !seen:
				visit(e.to)
			case !done[e.to] && !slices.ContainsFunc(path[start:], func(e edge) bool { return reported[e.sink] }):
				reported[e.sink] = true
				c.reportCycle(path[start:])
			}
			path = path[:len(path)-1]
		}
		done[h] = true
	}
	for _, h := range hops {
		if !done[h] {
			visit(h)
		}
	}
}

func (c *checker) reportCycle(cycle []edge) {
	last := cycle[len(cycle)-1]
	var steps strings.Builder
	steps.WriteString(last.to.route.Source.Name.Value)
	for _, e := range cycle {
		fmt.Fprintf(&steps, " -> channel %s -> %s", e.sink.Target.Value, e.to.route.Source.Name.Value)
	}
	c.diags.Errorf(last.sink.Target.Pos, "a cycle among triggers forwards %q for ever: %s", last.to.message.Info.Name, steps.String()).
		WithFix("take a channel out of a trigger's from, or forward to another channel")
}
