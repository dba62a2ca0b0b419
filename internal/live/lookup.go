package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Message finds a message by its name or its key in the document, each alone or
// after CHANNEL/. Where channel is not empty it must carry the message.
func (d *Document) Message(name, channel string) (*Message, error) {
	candidates := d.messages
	what := "message"
	if channel != "" {
		c, err := d.channel(channel)
		if err != nil {
			return nil, err
		}
		candidates = where(candidates, c.carries)
		what = "message on channel " + c.Spec.Name
	}
	found := where(candidates, func(m *Message) bool { return m.Name() == name })
	if len(found) == 0 {
		found = where(candidates, func(m *Message) bool { return slices.Contains(m.otherNames(), name) })
	}
	switch len(found) {
	case 0:
		return nil, missing(what, name, each(candidates, (*Message).Name))
	case 1:
		return found[0], nil
	}
	var choices []string
	for _, m := range found {
		choices = append(choices, m.otherNames()...)
	}
	all := slices.Clone(choices)
	choices = where(choices, func(c string) bool {
		return c != name && slices.Index(all[slices.Index(all, c)+1:], c) < 0
	})
	if len(choices) == 0 {
		return nil, fmt.Errorf("%d messages are named %s, and nothing else names them: give each a messageId", len(found), name)
	}
	return nil, fmt.Errorf("%d messages are named %s: use one of %s", len(found), name, strings.Join(choices, ", "))
}

// Type returns the name on the wire of a message, which may be that of several.
func (d *Document) Type(name string) (string, error) {
	if slices.Contains(each(d.messages, (*Message).Name), name) {
		return name, nil
	}
	m, err := d.Message(name, "")
	if err != nil {
		return "", err
	}
	return m.Name(), nil
}

func (m *Message) otherNames() []string {
	var names []string
	if m.model.Key != "" {
		names = append(names, m.model.Key)
	}
	for _, c := range m.model.Channels {
		names = append(names, m.namesOn(c.Name)...)
	}
	return names
}

// namesOn returns CHANNEL/NAME, and CHANNEL/KEY where that is another.
func (m *Message) namesOn(channel string) []string {
	names := []string{channel + "/" + m.Name()}
	if key := m.model.Key; key != "" && key != m.Name() {
		names = append(names, channel+"/"+key)
	}
	return names
}

func (c *Channel) carries(m *Message) bool {
	return slices.Contains(c.Messages, bus.Message(m.MessageOf))
}

func (c *Channel) name() string { return c.Spec.Name }

func (d *Document) channel(name string) (*Channel, error) {
	if i := slices.IndexFunc(d.channels, func(c *Channel) bool { return c.Spec.Name == name }); i >= 0 {
		return d.channels[i], nil
	}
	if at := where(d.channels, func(c *Channel) bool { return c.Spec.Address == name }); len(at) == 1 {
		return at[0], nil
	}
	return nil, missing("channel", name, each(d.channels, (*Channel).name))
}

// Channels finds channels by name or address. With no name it returns all that
// the server has. address is for the one channel named, if the document gives it none.
func (d *Document) Channels(server provider.Server, address string, names ...string) ([]*Channel, error) {
	if address != "" && len(names) != 1 {
		return nil, errors.New("an address needs the name of one channel")
	}
	if len(names) == 0 {
		all := where(d.channels, func(c *Channel) bool { return c.Spec.Address != "" && c.on(server) })
		if len(all) == 0 {
			return nil, errors.New("the document has no channel with an address on this server")
		}
		return all, nil
	}
	var found []*Channel
	for _, name := range names {
		c, err := d.channel(name)
		if err == nil {
			c, err = c.at(server, address)
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	return found, nil
}

// ChannelOf returns the name of the one channel that carries a message, which was found as name.
func (d *Document) ChannelOf(m *Message, name string) (string, error) {
	names := each(where(d.channels, func(c *Channel) bool { return c.carries(m) }), (*Channel).name)
	if named := where(names, func(c string) bool { return slices.Contains(m.namesOn(c), name) }); len(named) > 0 {
		return named[0], nil
	}
	switch len(names) {
	case 0:
		return "", fmt.Errorf("no channel carries %s", m.Name())
	case 1:
		return names[0], nil
	}
	return "", fmt.Errorf("%s travels on %s: pass --channel", m.Name(), strings.Join(names, " and "))
}

func (c *Channel) on(s provider.Server) bool {
	return s.Name == "" || len(c.Servers) == 0 || slices.Contains(c.Servers, s.Name)
}

// anyBrokersWildcards are refused in an address from the command line, which is checked before a provider is known.
const anyBrokersWildcards = "*>+# "

// at returns the channel with an address: the document's, or else the caller's.
func (c *Channel) at(server provider.Server, address string) (*Channel, error) {
	switch {
	case !c.on(server):
		return nil, fmt.Errorf("channel %s is on %s, and not on %s", c.Spec.Name, strings.Join(c.Servers, " and "), server.Name)
	case c.Spec.Address != "" && address != "":
		return nil, fmt.Errorf("channel %s has the address %s, which cannot be replaced", c.Spec.Name, c.Spec.Address)
	case c.Spec.Address != "":
		return c, nil
	case address == "":
		return nil, fmt.Errorf("channel %s has no address in the document: pass --address", c.Spec.Name)
	}
	if err := provider.CheckAddress(address, anyBrokersWildcards); err != nil {
		return nil, err
	}
	placed := c.clone()
	placed.Spec.Address = address
	placed.template = provider.Literal(address)
	generated.NewDocument("", []*bus.Channel{&placed.Channel}, nil)
	return placed, nil
}

// Server finds a server by name, and gives it url if that is not empty. With
// neither, it is the document's only one.
func (d *Document) Server(name, url string) (provider.Server, error) {
	names := each(d.wire.Servers, func(s *wire.Server) string { return s.Spec.Name })
	i := slices.Index(names, name)
	switch {
	case name == "" && url != "":
		return bus.URL(url), nil
	case len(names) == 0:
		return provider.Server{}, errors.New("the document has no server: pass --url alone")
	case name == "" && len(names) > 1:
		return provider.Server{}, fmt.Errorf("the document has the servers %s: pass --server or --url", strings.Join(names, ", "))
	case name == "":
		i = 0
	case strings.Contains(name, "://"):
		return provider.Server{}, errors.New("--server takes a name: pass a URL as --url")
	case i < 0:
		return provider.Server{}, missing("server", name, names)
	}
	server := d.wire.Servers[i].Spec
	// A broker would announce the application's death when this tool is killed.
	provider.Rebind(&server.Bindings, func(b *mqttbinding.Server) { b.Will = mqttbinding.Will{} })
	if url != "" {
		server = server.At(url)
	}
	return server, nil
}

// missing words the failure to find a name among the known ones.
func missing(what, name string, known []string) error {
	known = slices.Compact(slices.Sorted(slices.Values(where(known, func(k string) bool { return k != "" }))))
	if nearest, ok := diag.Nearest(name, known); ok {
		return fmt.Errorf("there is no %s named %q: did you mean %s?", what, name, nearest)
	}
	const shown = 20
	if len(known) > shown {
		known = append(known[:shown], "...")
	}
	if len(known) == 0 {
		return fmt.Errorf("there is no %s named %q", what, name)
	}
	return fmt.Errorf("there is no %s named %q: use one of %s", what, name, strings.Join(known, ", "))
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func each[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, v := range all {
		out[i] = f(v)
	}
	return out
}
