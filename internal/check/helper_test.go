package check_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// side is a document with one channel and one operation. Its fields are parts of YAML objects.
type side struct {
	top, channel, message, operation string
	// others are further entries of the channel's messages.
	others string
}

func (s side) text(title, action, protocol string) string {
	text := fmt.Sprintf(`asyncapi: 3.0.0
info: {title: %s, version: '1'}
channels:
  c: {messages: {m: {%s}, %s}, %s}
operations:
  o: {action: %s, channel: {$ref: '#/channels/c'}, %s}
%s
`, title, s.message, s.others, cmp.Or(s.channel, "address: a"), action, s.operation, s.top)
	if protocol != "" {
		text += "servers: {s: {host: localhost, protocol: " + protocol + "}}\n"
	}
	return text
}

func application(t testing.TB, name, text string) *system.Application {
	t.Helper()
	var diags diag.List
	doc := spec.LoadBytes(name, []byte(text), spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	a := system.Describe(system.File{Document: name}, doc, &diags)
	if err := diags.Err(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return a
}

func checkPair(t testing.TB, protocol string, sender, receiver side) *check.Report {
	t.Helper()
	return check.Check(system.New([]*system.Application{
		application(t, "a.yaml", sender.text("A", "send", protocol)), application(t, "b.yaml", receiver.text("B", "receive", protocol)),
	}))
}
