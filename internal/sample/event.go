package sample

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const (
	// notInAddress holds what some broker reads as a wildcard or refuses in a name.
	notInAddress = "*>+# :@"
	// notInParameter adds what separates the levels of an address.
	notInParameter = notInAddress + "./"
)

// Events gives whole events of one message on one channel. It is safe for concurrent use.
type Events struct {
	channel *wire.Channel
	message *wire.Message
	// Each is nil where the event has no such part.
	payload, headers, params, key *Source
}

// OfEvent returns the source of a message's events on a channel.
func OfEvent(c *wire.Channel, m *wire.Message) *Events {
	s := &Events{channel: c, message: m, payload: OfMessage(m), key: ofKey(m)}
	if m.Headers != nil {
		s.headers = ofFields(m.Headers.Schema, "")
	}
	if c.Params != nil {
		s.params = ofFields(c.Params.Schema, notInParameter)
	}
	return s
}

// ofFields is [OfSchema] for headers or parameters, whose made-up texts have none of the characters of avoid.
func ofFields(schema *spec.Schema, avoid string) *Source {
	s := OfSchema(schema)
	s.draw = func(d *drawer) *source.Node {
		d.avoid = avoid
		drawn := d.value("", 0, schema, &spec.Schema{Types: spec.TypeObject})
		// A null does not travel.
		members := slices.DeleteFunc(slices.Clone(drawn.Entries()), func(m source.Member) bool { return m.Value.Is(source.Null) })
		return source.NewObject(diag.Pos{}, members)
	}
	return s
}

// ofKey returns the source of the key that a sender gives, or nil if it gives none.
func ofKey(m *wire.Message) *Source {
	if !m.NeedsKey() {
		return nil
	}
	if m.AvroKey != nil {
		return ofAvroKey(m.AvroKey)
	}
	schema := &spec.Schema{Types: spec.TypeString}
	if m.Source.KeySchema != nil {
		schema = m.Source.KeySchema
	} else if kind := m.Source.Bindings["kafka"].Get("key", "type").Str(); kind == "integer" || kind == "number" {
		schema = &spec.Schema{Types: spec.TypeInteger}
	}
	s := OfSchema(schema)
	s.draw = func(d *drawer) *source.Node { return d.value("id", 0, schema) }
	return s
}

// Event is a valid event. Its methods keep it valid.
type Event struct {
	source                        *Events
	payload, headers, params, key *source.Node
}

// Draw returns a valid event, which is always the same for a seed. Its address has those of
// the given parameters that it has a place for. The error names the part for which no value was found.
func (s *Events) Draw(seed uint64, params provider.Headers) (*Event, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	var err error
	for range attempts / 4 {
		e := &Event{source: s}
		if err := e.drawParts(random); err != nil {
			return nil, err
		}
		e.alignEnvelope()
		if err = e.settleAddress(params); err == nil {
			return e, nil
		}
	}
	return nil, err
}

func (e *Event) drawParts(random *rand.Rand) error {
	parts := []struct {
		name  string
		from  *Source
		value **source.Node
	}{
		{"payload", e.source.payload, &e.payload},
		{"headers", e.source.headers, &e.headers},
		{"parameters", e.source.params, &e.params},
		{"key", e.source.key, &e.key},
	}
	for _, part := range parts {
		if part.from == nil {
			continue
		}
		value, err := part.from.find(random)
		if err != nil {
			return fmt.Errorf("found no valid %s; the last one tried was refused: %w", part.name, err)
		}
		*part.value = value
	}
	return nil
}

// alignEnvelope sets the declared headers that belong to the envelope too, since a consumer goes by them.
func (e *Event) alignEnvelope() {
	info := e.source.message.Info
	e.SetAttribute("type", info.Name)
	e.SetAttribute("specversion", "1.0")
	for _, name := range e.headers.Keys() {
		if strings.EqualFold(name, "content-type") {
			e.Set(header(name), info.ContentType)
		}
	}
}

func header(name string) bus.Location { return bus.Location{In: bus.InHeader, Path: []string{name}} }

// SetAttribute is [Event.Set] for each header that holds a CloudEvents attribute, as ce_id holds id.
func (e *Event) SetAttribute(attribute, value string) {
	for _, name := range e.attributeHeaders(attribute) {
		e.Set(header(name), value)
	}
}

func (e *Event) attributeHeaders(attribute string) []string {
	var names []string
	for _, name := range e.headers.Keys() {
		for _, prefix := range []string{"ce_", "ce-", "cloudevents_", "cloudevents:"} {
			if strings.EqualFold(name, prefix+attribute) {
				names = append(names, name)
			}
		}
	}
	return names
}

// settleAddress applies the given parameters, and makes each that has a location agree with the message.
func (e *Event) settleAddress(given provider.Headers) error {
	template := e.source.channel.Spec.Template()
	var values []string
	for _, p := range template.Params() {
		value, isGiven := given.Get(p.Name)
		if isGiven && !setText(e.source.params, &e.params, []string{p.Name}, value) {
			return fmt.Errorf("the parameter %s cannot be %q", p.Name, value)
		}
		if e.params.Get(p.Name) == nil {
			return fmt.Errorf("found no value for the parameter %s", p.Name)
		}
		if err := e.locate(p.Name, isGiven); err != nil {
			return err
		}
		values = append(values, textOf(e.params.Get(p.Name)))
	}
	reserved := notInAddress
	if len(given) > 0 {
		reserved = "" // the broker at hand will judge
	}
	_, err := template.Fill(values, reserved)
	return err
}

// locate copies a parameter to its location in the message, or else the value there to the parameter.
func (e *Event) locate(name string, isGiven bool) error {
	located := e.source.channel.Located
	i := slices.IndexFunc(located, func(p generated.LocatedParam) bool { return p.Name == name })
	if i < 0 {
		e.agree(name, isGiven)
		return nil
	}
	at := located[i].At
	own := e.Get(at)
	if e.Set(at, textOf(e.params.Get(name))) || own == "" {
		return nil
	}
	if !isGiven && setText(e.source.params, &e.params, []string{name}, own) {
		return nil
	}
	return errors.New("found no value of the parameter " + name + " that is valid at its location too")
}

// agree gives a parameter and the payload's key of the same name one value, where one suits both.
func (e *Event) agree(name string, isGiven bool) {
	own := e.payload.Get(name)
	if own == nil || setText(e.source.payload, &e.payload, []string{name}, textOf(e.params.Get(name))) {
		return
	}
	if !isGiven && own.Str() != "" && !strings.ContainsAny(own.Str(), notInParameter) {
		setText(e.source.params, &e.params, []string{name}, own.Str())
	}
}

// part returns the value that a location points into, and its source. Both are nil where the event has none.
func (e *Event) part(at bus.Location) (*Source, **source.Node) {
	switch {
	case at.In == bus.InPayload && e.source.payload != nil:
		return e.source.payload, &e.payload
	case at.In == bus.InHeader && e.source.headers != nil:
		return e.source.headers, &e.headers
	}
	return nil, nil
}

// Get returns the text at a location, or "" if there is none.
func (e *Event) Get(at bus.Location) string {
	if _, root := e.part(at); root != nil {
		return nodeAt(*root, at.Path).Str()
	}
	return ""
}

// Set puts a text at a location, as a string or else as a number or boolean. It reports false, and
// changes nothing, if the event would not be valid.
func (e *Event) Set(at bus.Location, value string) bool {
	from, root := e.part(at)
	return from != nil && setText(from, root, at.Path, value)
}

// Clear empties a location, for the bus to fill. It reports false, and changes nothing, if the event would not be valid.
func (e *Event) Clear(at bus.Location) bool {
	from, root := e.part(at)
	return from == nil || set(from, root, at.Path, nil) || set(from, root, at.Path, text(""))
}

// Echo gives a reply the ids of its request: the top-level values of both payloads whose names say that they are ids.
func (e *Event) Echo(request []byte) {
	var diags diag.List
	for _, m := range source.Parse("request.json", request, &diags).Entries() {
		if e.payload.Get(m.Key) != nil && isID(splitName(m.Key)) {
			set(e.source.payload, &e.payload, []string{m.Key}, m.Value)
		}
	}
}

// Payload returns what the message's codec takes: JSON, also for Avro and Protobuf, or else the body itself.
func (e *Event) Payload() []byte {
	switch e.source.message.Form {
	case spec.FormNone:
		return nil
	case spec.FormJSON, spec.FormForeign:
		return e.payload.JSON()
	}
	return []byte(textOf(e.payload))
}

// Body returns the payload in the encoding of the wire.
func (e *Event) Body() ([]byte, error) {
	payload := json.RawMessage(e.Payload())
	if m := e.source.message; m.Form == spec.FormForeign {
		return m.Foreign.Dynamic().Codec.Append(nil, &payload)
	}
	return payload, nil
}

// HeadersJSON returns the headers as one object, or nil if the message declares none.
func (e *Event) HeadersJSON() []byte { return objectJSON(e.headers) }

// ParamsJSON returns the parameters as one object, or nil if the address has none.
func (e *Event) ParamsJSON() []byte { return objectJSON(e.params) }

// Headers returns the headers as they are on the wire.
func (e *Event) Headers() provider.Headers { return namedTexts(e.headers) }

// Params returns the parameters as they are in the address.
func (e *Event) Params() provider.Headers { return namedTexts(e.params) }

// Key returns the key that the sender gives, or "" if the message has none or holds its own.
func (e *Event) Key() string {
	switch {
	case e.key == nil:
		return ""
	case e.source.message.AvroKey != nil:
		return string(e.key.JSON())
	}
	return textOf(e.key)
}
