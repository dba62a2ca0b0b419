package ir

import (
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/spec/diag"
)

// distinct gives each item the first of its candidates that no other item wants at the same rank. Items that
// want one name all give it up, so that adding one never hands an existing name to something else.
func distinct[T any](scope *naming.Scope, items []T, candidates func(T) []string) []string {
	names := make([]string, len(items))
	wanted := make([][]string, len(items))
	ranks := 0
	for i, item := range items {
		wanted[i] = candidates(item)
		ranks = max(ranks, len(wanted[i]))
	}
	for rank := range ranks {
		at := func(i int) string { return wanted[i][min(rank, len(wanted[i])-1)] }
		users := map[string]int{}
		for i := range items {
			if names[i] == "" {
				users[at(i)]++
			}
		}
		for i := range items {
			if names[i] == "" && users[at(i)] == 1 && !scope.Has(at(i)) {
				names[i] = scope.Claim(at(i))
			}
		}
	}
	for i := range items {
		if names[i] == "" {
			names[i] = scope.Claim(wanted[i][0])
		}
	}
	return names
}

// claimChosen takes an x-go-name, which must be free.
func (b *builder) claimChosen(scope *naming.Scope, name string, pos diag.Pos) string {
	if scope.Has(name) {
		b.diags.Errorf(pos, "x-go-name %s is taken by another declaration of the package", name).WithFix("choose another name")
	}
	return scope.Claim(name)
}

func (b *builder) addMessages() {
	var scope naming.Scope
	var unnamed []*Message
	for _, w := range b.Wire.Messages {
		m := &Message{Message: w}
		b.messages[w] = m
		b.Messages = append(b.Messages, m)
		if w.Source.GoName != "" {
			m.Stem = b.claimChosen(&scope, w.Source.GoName, w.Source.Pos)
		} else {
			unnamed = append(unnamed, m)
		}
	}
	for i, stem := range distinct(&scope, unnamed, messageStems) {
		unnamed[i].Stem = stem
	}
}

func messageStems(m *Message) []string {
	name := naming.Exported(m.Source.Name)
	stems := []string{name, name, name, name}
	short := name
	if m.Source.ShortName() != "" {
		short = naming.Exported(m.Source.ShortName())
	}
	if m.Info.Version != 0 {
		stems[1] = name + "V" + strconv.Itoa(m.Info.Version)
	}
	if m.Source.Key != "" {
		stems[2] = naming.Exported(m.Source.Key)
	}
	if len(m.Source.Channels) > 0 {
		stems[3] = naming.Exported(m.Source.Channels[0].Name, m.Source.Name)
	}
	return append([]string{short}, stems...)
}

func (b *builder) addChannels() {
	stems := distinct(naming.NewScope(), b.Wire.Channels, func(c *wire.Channel) []string {
		name := naming.Exported(c.Spec.Name)
		if naming.Suffix(c.Spec.Name) == "" {
			name = "Root"
		}
		return []string{name, naming.Exported(naming.Spelled(c.Spec.Name))}
	})
	for i, w := range b.Wire.Channels {
		c := &Channel{Channel: w, Stem: stems[i]}
		for _, m := range w.Messages {
			c.Events = append(c.Events, &Event{Channel: c, Message: b.messages[m]})
		}
		b.channels[w] = c
		b.Channels = append(b.Channels, c)
	}
}

// addEvents names the type of each message on each channel. The first channel of a message has the short name.
func (b *builder) addEvents() {
	withoutParams := map[*Message]string{}
	for _, c := range b.Channels {
		for _, e := range c.Events {
			if len(c.Spec.Params) == 0 && withoutParams[e.Message] != "" {
				e.Alias = withoutParams[e.Message]
				continue
			}
			name := e.Message.Stem + "Event"
			if strings.HasSuffix(e.Message.Stem, "Event") {
				name = e.Message.Stem + "Received"
			}
			e.Alias = b.Scope.Claim(name, c.Stem+name)
			b.Events = append(b.Events, e)
			if len(c.Spec.Params) == 0 {
				withoutParams[e.Message] = e.Alias
			}
		}
	}
}
