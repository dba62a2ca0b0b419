package spec_test

import (
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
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

func TestAVersionWhoseKeyIsItsNameHasThatAliasAlone(t *testing.T) {
	var diags diag.List
	doc := spec.LoadBytes("api.yaml", []byte(`{asyncapi: 3.0.0, info: {title: T, version: '1'}, channels: {c: {address: c, messages: {
		paid: {name: paid}, paid2: {name: paid, x-evgen: {version: 2}}}}}}`), spec.Options{}, &diags)
	aliases := doc.Aliases()
	if got := fmt.Sprint(aliases[doc.Messages[0]], aliases[doc.Messages[1]]); got != "[c/paid] [c/paid2]" {
		t.Error(got)
	}
}

func TestMessagesWithNoKeyOrNoChannelHaveAnAlias(t *testing.T) {
	doc := load(t, v2+`channels: {c: {publish: {message: {name: m}}, subscribe: {message: {name: m, payload: {}}}}}
components: {messages: {spare: {name: m}}}`)
	aliases := doc.Aliases()
	equal(t, "aliases", fmt.Sprint(aliases[doc.Messages[0]], aliases[doc.Messages[1]], aliases[doc.Messages[2]]), "[c/m.1] [c/m.2] [components/spare]")
}
