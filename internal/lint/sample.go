package lint

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
)

// sample is a value that is meant to fit a schema.
type sample struct {
	what   string
	value  *source.Node
	schema *spec.Schema
}

func (l *linter) sample(what string, value *source.Node, schema *spec.Schema) {
	if value != nil && schema != nil {
		l.samples = append(l.samples, sample{what, value, schema})
	}
}

func (l *linter) examples(m *spec.Message) {
	for _, e := range m.Examples {
		l.sample("the example's payload", e.Payload, m.Payload)
		l.sample("the example's header set", e.Headers, m.Headers)
	}
}

// checkSamples compiles one schema for all samples, since compiling each one's would do the parts that they share
// over and over. Sample 12 is checked at /1/2/value, so that no object on the way has more than a few properties.
func (l *linter) checkSamples() {
	unusable := map[*spec.Schema]bool{}
	for queue := l.broken; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !unusable[s] {
			unusable[s] = true
			queue = append(queue, l.users[s]...)
		}
	}
	l.samples = slices.DeleteFunc(l.samples, func(s sample) bool { return unusable[s.schema] })
	if len(l.samples) == 0 {
		return
	}
	root := &spec.Schema{}
	for i, s := range l.samples {
		at := root
		for _, digit := range strconv.Itoa(i) {
			if at.Property(string(digit)) == nil {
				at.Properties = append(at.Properties, &spec.Property{Name: string(digit), Schema: &spec.Schema{}})
			}
			at = at.Property(string(digit)).Schema
		}
		at.Properties = append(at.Properties, &spec.Property{Name: "value", Schema: s.schema})
	}
	validator, err := oracle.Compile(root)
	if err != nil {
		return // a number is past the limit, which has been reported
	}
	for i, s := range l.samples {
		path := append(strings.Split(strconv.Itoa(i), ""), "value")
		wrapped := `{"` + strings.Join(path, `":{"`) + `":` + string(s.value.JSON()) + strings.Repeat("}", len(path))
		if fault, ok := errors.AsType[*event.ValidationError](validator.Validate([]byte(wrapped))); ok {
			l.misfit(s, strings.TrimPrefix(fault.Pointer, "/"+strings.Join(path, "/")), fault)
		}
	}
}

func (l *linter) misfit(s sample, pointer string, fault *event.ValidationError) {
	at := s.value
	for _, token := range jsonpointer.Keys(pointer) {
		if next := at.Child(token); next != nil {
			at = next
		}
	}
	if pointer != "" {
		pointer = " at " + pointer
	}
	d := l.diags.Warnf(at.Pos, "%s does not fit the schema%s: %s", s.what, pointer, fault.Message)
	if fault.Rule == "type" && strings.Contains(fault.Message, "string") && (at.Kind == source.Number || at.Kind == source.Bool) {
		d.WithFix("put quotes around it")
	} else {
		d.WithFix("change the value, or the schema at %s", s.schema.Pos)
	}
}
