package spec_test

import (
	"testing"

	"github.com/evgen-dev/evgen/spec"
)

func TestForm(t *testing.T) {
	text, number, object := &spec.Schema{Types: spec.TypeString}, &spec.Schema{Types: spec.TypeNumber}, &spec.Schema{Types: spec.TypeObject}
	for _, c := range []struct {
		contentType string
		payload     *spec.Schema
		want        spec.Form
	}{
		{"", nil, spec.FormNone},
		{"", text, spec.FormJSON},
		{"Application/Vnd.Order+JSON; v=2", object, spec.FormJSON},
		{"text/plain; note=json", text, spec.FormPlain},
		{"text/plain", &spec.Schema{AllOf: []*spec.Schema{text}}, spec.FormPlain},
		{"text/plain", number, spec.FormJSON},
		{"text/plain", nil, spec.FormText},
		{"text/csv", number, spec.FormText},
		{"application/atom+xml", object, spec.FormText},
		{"application/vnd.openxmlformats-officedocument.wordprocessingml.document", text, spec.FormBytes},
		{"application/octet-stream", nil, spec.FormBytes},
	} {
		equal(t, c.contentType, (&spec.Message{ContentType: c.contentType, Payload: c.payload}).Form(), c.want)
	}
}
