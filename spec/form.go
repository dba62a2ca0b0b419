package spec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// Form is how a payload is written in a message's body.
type Form uint8

// The forms.
const (
	// FormNone is no payload: an empty body is sent and any is accepted.
	FormNone Form = iota
	// FormJSON is JSON that Payload describes.
	FormJSON
	// FormPlain is a string that Payload describes, with no quotes around it.
	FormPlain
	// FormText and FormBytes are bodies that no schema is applied to.
	FormText
	FormBytes
	// FormForeign is Avro or Protobuf.
	FormForeign
)

// Form returns the form that the message's content type and schema give its payload.
func (m *Message) Form() Form {
	mediaType, _, _ := strings.Cut(strings.ToLower(m.ContentType), ";")
	names := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(mediaType, word) })
	}
	isJSON := mediaType == "" || names("json")
	types := m.Payload.declaredTypes() &^ TypeNull
	switch {
	case m.Foreign != nil && m.Foreign.Language != UnknownLanguage:
		return FormForeign
	case m.Foreign != nil:
		return FormBytes
	case isJSON && m.Payload == nil:
		return FormNone
	case isJSON:
		return FormJSON
	case !names("text/", "/xml", "+xml", "yaml", "urlencoded"):
		return FormBytes
	case types == TypeString:
		return FormPlain
	case types != 0 && types&^(TypeInteger|TypeNumber|TypeBoolean) == 0 && names("text/plain"):
		return FormJSON // the text of a number or a boolean is its JSON
	}
	return FormText
}

// declaredTypes returns the types that a schema or its parts name, or zero.
func (s *Schema) declaredTypes() Types {
	for _, part := range s.Parts() {
		values := part.Values()
		switch {
		case part.Types != 0:
			return part.Types
		case len(values) > 0 && !slices.ContainsFunc(values, func(n *source.Node) bool { return !n.Is(source.String) }):
			return TypeString
		}
	}
	return 0
}

// Aliases returns, for each message that shares its name with another, the names by which it is looked up:
// CHANNEL/NAME, or CHANNEL/KEY where the other is on the same channel. There one with no key is CHANNEL/NAME.1
// and so on, and one that no channel uses is components/KEY.
func (d *Document) Aliases() map[*Message][]string {
	users := map[string]int{}
	onChannel := map[[2]string]int{}
	for _, m := range d.Messages {
		users[m.Name]++
		for _, c := range m.Channels {
			onChannel[[2]string{c.Name, m.Name}]++
		}
	}
	aliases := map[*Message][]string{}
	met := map[[2]string]int{}
	for _, m := range d.Messages {
		if users[m.Name] == 1 {
			continue
		}
		if len(m.Channels) == 0 {
			aliases[m] = []string{"components/" + cmp.Or(m.Key, m.Name)}
		}
		for _, c := range m.Channels {
			name := m.Name
			place := [2]string{c.Name, m.Name}
			met[place]++
			if onChannel[place] > 1 {
				name = cmp.Or(m.Key, name+"."+strconv.Itoa(met[place]))
			}
			aliases[m] = append(aliases[m], c.Name+"/"+name)
		}
	}
	return aliases
}
