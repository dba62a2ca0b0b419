package site

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/spec"
)

// diagram is a map in three columns: senders, channels and receivers. An application may be on both sides.
type diagram struct {
	Width, Height int
	Headings      []label
	Nodes         []*node
	Edges         []edge
}

type node struct {
	ID                  int
	Kind                string
	X, Y, Width, Height int
	Labels              []label

	// pull is the sum of the heights at which its edges' other ends lie.
	pull, edges int
}

type label struct {
	link
	// Shown is the text, cut to fit.
	Shown string
	Minor bool
	X, Y  int
}

type edge struct {
	From, To int
	Curve    string
}

// actor is an application, or one of its triggers.
type actor struct {
	owner   *applicationPage
	trigger link
	// others counts actors that are left out, where owner is nil.
	others int
}

// flow is channels on which each of the senders reaches each of the receivers.
type flow struct {
	senders, receivers []actor
	channels           []link
	messages           []link
}

func actorOf(e *endpoint) actor {
	a := actor{owner: e.Owner}
	if e.Route != nil {
		a.trigger = link{e.Name(), e.Where.Path}
	}
	return a
}

func actorsOf(endpoints []*endpoint) []actor {
	var actors []actor
	for _, e := range endpoints {
		actors = append(actors, actorOf(e))
	}
	slices.SortFunc(actors, func(a, b actor) int { return strings.Compare(a.key(), b.key()) })
	return slices.Compact(actors)
}

func (a actor) key() string { return a.owner.Path + " " + a.trigger.Path }

func keyOf(actors []actor) string {
	var key strings.Builder
	for _, a := range actors {
		key.WriteString(a.key() + "\n")
	}
	return key.String()
}

// flows merges the senders of a channel that reach the same receivers, and then the channels with the same ends.
func (s *site) flows() []*flow {
	var all []*flow
	byEnds := map[[2]string]*flow{}
	add := func(c *channelPage, senders, receivers, own []*endpoint) {
		f := &flow{senders: actorsOf(senders), receivers: actorsOf(receivers)}
		ends := [2]string{keyOf(f.senders), keyOf(f.receivers)}
		if byEnds[ends] == nil {
			byEnds[ends] = f
			all = append(all, f)
		}
		f = byEnds[ends]
		f.channels = append(f.channels, c.link)
		named := map[string]bool{}
		for _, e := range own {
			for _, m := range e.Carries {
				if !named[m.Text] {
					named[m.Text] = true
					f.messages = append(f.messages, m.link)
				}
			}
		}
	}
	for _, c := range s.Channels {
		var order []string
		senders := map[string][]*endpoint{}
		var unreached []*endpoint
		for _, e := range slices.Concat(c.Senders, c.Receivers) {
			switch {
			case s.channels[e.Channel] != c:
			case e.Action == spec.Send:
				key := keyOf(actorsOf(e.Peers))
				if senders[key] == nil {
					order = append(order, key)
				}
				senders[key] = append(senders[key], e)
			case len(e.Peers) == 0:
				unreached = append(unreached, e)
			}
		}
		for _, key := range order {
			add(c, senders[key], senders[key][0].Peers, senders[key])
		}
		if unreached != nil {
			add(c, nil, unreached, unreached)
		}
	}
	return all
}

func (s *site) drawMaps() {
	flows := s.flows()
	s.Map = draw(flows)
	own := map[*applicationPage][]*flow{}
	for _, f := range flows {
		sending := byOwner(f.senders)
		receiving := byOwner(f.receivers)
		for a, senders := range sending {
			part := *f
			part.senders = senders
			part.receivers = firstActors(f.receivers)
			if receiving[a] != nil {
				part.senders = firstActors(f.senders)
			}
			own[a] = append(own[a], &part)
		}
		for a, receivers := range receiving {
			if sending[a] == nil {
				own[a] = append(own[a], &flow{firstActors(f.senders), receivers, f.channels, f.messages})
			}
		}
	}
	for a, flows := range own {
		a.Map = draw(flows)
	}
}

func byOwner(actors []actor) map[*applicationPage][]actor {
	owned := map[*applicationPage][]actor{}
	for _, a := range actors {
		owned[a.owner] = append(owned[a.owner], a)
	}
	return owned
}

func firstActors(actors []actor) []actor {
	if len(actors) <= maxListed {
		return actors
	}
	return append(actors[:maxListed-1:maxListed-1], actor{others: len(actors) - maxListed + 1})
}

// The measures of a diagram, in pixels but for those in characters.
const (
	actorCharacters, flowCharacters = 23, 42
	// An actor's name is in a proportional font, and an address in a monospaced one.
	actorCharacterWidth, flowCharacterWidth = 9, 8
	rowGap                                  = 12
	lineHeight, padding                     = 19, 10
	headingHeight                           = 30
	maxLines                                = 5
)

// draw returns nil if there are no flows.
func draw(flows []*flow) *diagram {
	if len(flows) == 0 {
		return nil
	}
	actorWidth, flowWidth := columnWidths(flows)
	columnGap := flowWidth / 4
	flowX := actorWidth + columnGap
	receiverX := flowX + flowWidth + columnGap
	d := &diagram{Width: receiverX + actorWidth, Headings: []label{
		{Shown: "Senders", X: padding}, {Shown: "Channels", X: flowX + padding}, {Shown: "Receivers", X: receiverX + padding},
	}}
	// Flows from one sender lie together, which spares most crossings.
	firstName := func(actors []actor) string {
		if len(actors) == 0 {
			return "\xff"
		}
		return actors[0].key()
	}
	flows = slices.Clone(flows)
	slices.SortStableFunc(flows, func(a, b *flow) int {
		return cmp.Or(strings.Compare(firstName(a.senders), firstName(b.senders)), strings.Compare(firstName(a.receivers), firstName(b.receivers)))
	})

	senders := column{diagram: d, x: 0, width: actorWidth, nodes: map[actor]*node{}}
	receivers := column{diagram: d, x: receiverX, width: actorWidth, nodes: map[actor]*node{}}
	var joined [][2]*node
	y := headingHeight
	for _, f := range flows {
		box := d.addNode("channel", flowX, flowWidth, f.labels(), flowCharacters)
		y = d.place(box, y)
		for _, a := range f.senders {
			joined = append(joined, [2]*node{senders.pulledTo(box, a), box})
		}
		for _, a := range f.receivers {
			joined = append(joined, [2]*node{box, receivers.pulledTo(box, a)})
		}
	}
	senders.arrange()
	receivers.arrange()
	for _, pair := range joined {
		from := pair[0]
		to := pair[1]
		start := from.X + from.Width
		bend := start + columnGap/2
		curve := fmt.Sprintf("M%d %dC%d %d %d %d %d %d", start, from.middle(), bend, from.middle(), bend, to.middle(), to.X-1, to.middle())
		d.Edges = append(d.Edges, edge{From: from.ID, To: to.ID, Curve: curve})
	}
	return d
}

// columnWidths fits the columns to their labels, so that a small map fits a phone.
func columnWidths(flows []*flow) (actorWidth, flowWidth int) {
	longest := func(least int, labels []label) int {
		for _, l := range labels {
			least = max(least, utf8.RuneCountInString(l.Text))
		}
		return least
	}
	actor := len("Receivers")
	address := 2 * actor
	for _, f := range flows {
		address = longest(address, f.labels())
		for _, a := range slices.Concat(f.senders, f.receivers) {
			_, labels := a.labels()
			actor = longest(actor, labels)
		}
	}
	return min(actor, actorCharacters)*actorCharacterWidth + 2*padding, min(address, flowCharacters)*flowCharacterWidth + 2*padding
}

// Size names the class that says how far the diagram may be scaled.
func (d *diagram) Size() string {
	switch {
	case d.Width <= 520:
		return "narrow"
	case d.Width <= 760:
		return "medium"
	}
	return "wide"
}

// labels names the channels, and the messages of a single one.
func (f *flow) labels() []label {
	var labels []label
	for _, c := range firstOf(f.channels, maxLines) {
		labels = append(labels, label{link: c, Minor: c.Path == ""})
	}
	if len(f.channels) == 1 {
		for _, m := range firstOf(f.messages, maxLines-1) {
			labels = append(labels, label{link: m, Minor: true})
		}
	}
	return labels
}

func (n *node) middle() int { return n.Y + n.Height/2 }

func (d *diagram) addNode(kind string, x, width int, labels []label, characters int) *node {
	n := &node{ID: len(d.Nodes), Kind: kind, X: x, Width: width, Height: len(labels)*lineHeight + 2*padding, Labels: labels}
	for i := range labels {
		labels[i].Shown = elide(labels[i].Text, characters)
	}
	d.Nodes = append(d.Nodes, n)
	return n
}

// elide cuts the middle out of a text, since addresses differ at their ends.
func elide(text string, most int) string {
	characters := []rune(text)
	if len(characters) <= most {
		return text
	}
	return string(characters[:most/2]) + "…" + string(characters[len(characters)-(most-1)/2:])
}

// place puts a node at y, and returns where the next may start.
func (d *diagram) place(n *node, y int) int {
	const baseline = 14
	n.Y = y
	for i := range n.Labels {
		n.Labels[i].X = n.X + padding
		n.Labels[i].Y = y + padding + i*lineHeight + baseline
	}
	d.Height = max(d.Height, y+n.Height)
	return y + n.Height + rowGap
}

// column is the senders or the receivers of a diagram.
type column struct {
	*diagram
	x, width int
	nodes    map[actor]*node
	order    []*node
}

// pulledTo returns the node of an actor, which is to lie near box.
func (c *column) pulledTo(box *node, a actor) *node {
	n := c.nodes[a]
	if n == nil {
		kind, labels := a.labels()
		n = c.addNode(kind, c.x, c.width, labels, actorCharacters)
		c.nodes[a] = n
		c.order = append(c.order, n)
	}
	n.pull += box.middle()
	n.edges++
	return n
}

func (a actor) labels() (kind string, labels []label) {
	switch {
	case a.owner == nil:
		return "others", []label{{link: link{Text: count(a.others, "other")}, Minor: true}}
	case a.trigger.Path != "":
		return "trigger", []label{{link: a.trigger}, {link: link{"trigger of " + a.owner.Text, a.owner.Path}, Minor: true}}
	}
	return "application", []label{{link: a.owner.link}}
}

// arrange puts each node as near to the middle of its channels as those above it allow.
func (c *column) arrange() {
	wish := func(n *node) int { return n.pull/n.edges - n.Height/2 }
	slices.SortStableFunc(c.order, func(a, b *node) int { return cmp.Compare(wish(a), wish(b)) })
	needed := 0
	for _, n := range c.order {
		needed += n.Height + rowGap
	}
	bottom := c.Height + rowGap
	y := headingHeight
	for _, n := range c.order {
		y = c.place(n, max(y, min(wish(n), bottom-needed)))
		needed -= n.Height + rowGap
	}
}
