package check

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// parameters checks each of the receiver's parameters against what the sender puts at its place in the address.
func (h hop) parameters() {
	receiver := h.to.Channel.Params
	if receiver == nil {
		return
	}
	address, shared := h.link.SharedAddress()
	if !shared {
		return // the receiver is told no address, and so no parameters
	}
	template := h.to.Channel.Spec.Template()
	values, _ := template.Match(nil, address)
	for i, param := range template.Params()[:len(values)] {
		declared := receiver.Schema.Property(param.Name)
		if declared == nil {
			continue
		}
		read, _ := findField(receiver, param.Name)
		schema, written := h.sentParameter(param.Name, values[i])
		pair := schemaPair{
			&spec.Schema{Pos: schema.Pos, MinLength: new(1), AllOf: []*spec.Schema{asRead(schema, written, read)}}, declared.Schema,
		}
		confirm := func(value []byte) bool {
			sent := textOf(parse(value))
			_, err := template.Narrow(param.Name, sent, "")
			return err == nil && h.sends(schema, valueOf(written, sent)) && h.refuses(declared.Schema, valueOf(read, sent))
		}
		found := h.compareSchemas(pair, confirm)
		for j := range found {
			found[j].pointer = "/" + param.Name
		}
		h.list("parameter", "parameter", found)
	}
}

// valueOf returns the JSON that a field's text stands for.
func valueOf(field generated.Field, value string) []byte {
	if field.JSON && json.Valid([]byte(value)) {
		return []byte(value)
	}
	return text(value).JSON()
}

// sentParameter returns what the sender puts where the receiver has a parameter. In one address that they share, that is value.
func (h hop) sentParameter(name, value string) (*spec.Schema, generated.Field) {
	sender := h.from.Channel
	anyText := &spec.Schema{Pos: sender.Source.AddressPos, Types: spec.TypeString}
	separator := "."
	if strings.Contains(h.to.Channel.Spec.Address, "/") {
		separator = "/"
	}
	received := strings.Split(h.to.Channel.Spec.Address, separator)
	sent := strings.Split(sender.Spec.Address, separator)
	i := slices.IndexFunc(received, func(level string) bool { return strings.Contains(level, "{"+name+"}") })
	if i < 0 || i >= len(sent) || slices.Contains([]string{"+", "*", "#", ">"}, sent[i]) {
		return anyText, generated.Field{}
	}
	theirs := (&provider.Channel{Address: sent[i], Params: sender.Spec.Params}).Template()
	ours := (&provider.Channel{Address: received[i]}).Template()
	if len(theirs.Params()) == 0 {
		anyText.Const = text(value)
	}
	if !slices.Equal(theirs.Literals(), ours.Literals()) {
		return anyText, generated.Field{}
	}
	param := theirs.Params()[slices.IndexFunc(ours.Params(), func(p provider.Param) bool { return p.Name == name })]
	if listed := h.from.ListedValues(param); len(listed) == 1 {
		anyText.Const = text(listed[0])
		return anyText, generated.Field{}
	}
	if sender.Params == nil || sender.Params.Schema.Property(param.Name) == nil {
		return anyText, generated.Field{}
	}
	written, _ := findField(sender.Params, param.Name)
	return sender.Params.Schema.Property(param.Name).Schema, written
}
