package live

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Input is a valid payload, in the encoding of the wire.
type Input struct {
	// Pos is where it was written.
	Pos  diag.Pos
	Body []byte
	// Headers are an example's.
	Headers provider.Headers
}

// Layout says how a file holds payloads.
type Layout uint8

const (
	// Whole is one payload as people write it: JSON, also for Avro and Protobuf, or YAML in a file named so.
	Whole Layout = iota
	// Lines is such a payload on each line that is not blank.
	Lines
	// Raw is one payload in the bytes of the wire.
	Raw
)

// Read returns the valid payloads of a file, and reports the others to diags.
func (m *Message) Read(name string, data []byte, layout Layout, diags *diag.List) []Input {
	start := diag.Pos{File: name, Line: 1, Column: 1}
	if layout == Raw || layout == Whole && m.form == opaque {
		if _, err := m.Decode(data); err != nil {
			if m.ToJSON == nil { // the codecs of Avro and Protobuf say so themselves
				err = confluent.ExplainID(err, data, json.Valid)
			}
			diags.Errorf(start, "%s: %v", m.Name(), err)
			return nil
		}
		return []Input{{Pos: start, Body: data}}
	}
	if m.Info().Encrypt {
		defer diags.AddSource(name, "") // or its lines would be quoted, perhaps into a build's log
	}
	if ext := strings.ToLower(path.Ext(name)); layout == Whole && m.form == structured && (ext == ".yaml" || ext == ".yml") {
		if root := source.Parse(name, data, diags); root != nil {
			return m.fromNode(root, diags)
		}
		return nil
	}
	content, ok := source.Text(name, data, diags)
	if !ok {
		return nil
	}
	if layout == Whole {
		return m.fromText(start, content, diags)
	}
	if strings.TrimSpace(content) == "" {
		diags.Errorf(start, "the file holds no payload") // as a failed export leaves it
	}
	var inputs []Input
	for line := range strings.Lines(content) {
		if strings.TrimSpace(line) != "" {
			inputs = append(inputs, m.fromText(start, line, diags)...)
		}
		start.Line++
	}
	return inputs
}

func (m *Message) fromText(start diag.Pos, text string, diags *diag.List) []Input {
	text = strings.TrimSuffix(text, "\n")
	body, err := m.Encode(view(text))
	if err == nil {
		return []Input{{Pos: start, Body: body}}
	}
	at := start
	if m.form == structured {
		// The validator knows a pointer at best. The parser of documents knows lines and columns.
		var faults diag.List
		if root := source.Parse(".json", []byte(text), &faults); root != nil && json.Valid([]byte(text)) {
			at = within(start, locate(root, err))
		} else if faults.HasErrors() && strings.TrimSpace(text) != "" {
			first := faults.All()[0]
			at = within(start, first.Pos)
			err = errors.New(first.Message)
		}
	}
	diags.Errorf(at, "%s: %v", m.Name(), err)
	return nil
}

func within(start, at diag.Pos) diag.Pos {
	return diag.Pos{File: start.File, Line: start.Line + at.Line - 1, Column: at.Column}
}

func (m *Message) fromNode(n *source.Node, diags *diag.List) []Input {
	text := n.JSON()
	if m.form != structured {
		text = []byte(textOf(n))
	}
	body, err := m.Encode(view(text))
	if err != nil {
		diags.Errorf(locate(n, err), "%s: %v", m.Name(), err)
		return nil
	}
	return []Input{{Pos: n.Pos, Body: body}}
}

// textOf returns a string's content, and the JSON of anything else.
func textOf(n *source.Node) string {
	if n.Is(source.String) {
		return n.Text
	}
	return string(n.JSON())
}

// locate returns the place of the value that err is about, or of the object that lacks it.
func locate(n *source.Node, err error) diag.Pos {
	if v, ok := errors.AsType[*event.ValidationError](err); ok {
		for _, token := range jsonpointer.Keys(v.Pointer) {
			child := n.Child(token)
			if child == nil {
				break
			}
			n = child
		}
	}
	return n.Pos
}

// Example returns the message's example of that name, or else its first. The
// examples of its payload's schema count as having no name. An invalid one is
// reported to diags.
func (m *Message) Example(name string, diags *diag.List) ([]Input, error) {
	examples := slices.Clone(m.model.Examples)
	if m.model.Payload != nil {
		for _, n := range m.model.Payload.Examples {
			examples = append(examples, &spec.Example{Pos: n.Pos, Payload: n})
		}
	}
	var names []string
	for _, e := range examples {
		if e.Payload == nil && m.HasPayload() {
			continue
		}
		if name != "" && e.Name != name {
			names = append(names, e.Name)
			continue
		}
		inputs := []Input{{Pos: e.Pos}}
		if m.HasPayload() {
			inputs = m.fromNode(e.Payload, diags)
		}
		for _, h := range e.Headers.Entries() {
			if len(inputs) > 0 && !h.Value.Is(source.Null) {
				inputs[0].Headers.Set(h.Key, textOf(h.Value))
			}
		}
		return inputs, nil
	}
	if name == "" {
		return nil, fmt.Errorf("message %s has no example with a payload", m.Name())
	}
	return nil, missing("example of "+m.Name(), name, names)
}
