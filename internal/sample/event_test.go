package sample_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const apiary = `
asyncapi: 2.6.0
info: {title: Apiary, version: 1.0.0}
channels:
  hive.{hive}.{keeper}.{email}:
    parameters:
      hive: {schema: {type: integer, maximum: 99}, location: '$message.payload#/box/number'}
      keeper: {schema: {type: string}, location: '$message.header#/keeper'}
      email: {schema: {type: string}}
    publish:
      message:
        name: weighed
        bindings: {kafka: {key: {type: string, pattern: '^[A-Z]{4}$'}}}
        headers:
          type: object
          required: [keeper, ce_type]
          properties: {keeper: {enum: [ann, bo]}, ce_type: {type: string}}
        payload:
          type: object
          required: [box]
          properties:
            box: {type: object, required: [number], properties: {number: {type: integer, minimum: 5}}}
  counts:
    publish:
      message:
        payload: {type: integer}
        bindings:
          kafka:
            key: {type: record, name: Key, fields: [{name: site, type: ['null', string]}, {name: n, type: long}]}
`

func eventsOf(t *testing.T, channel int) (*sample.Events, *wire.Message) {
	var diags diag.List
	c := wire.Describe(spec.LoadBytes("api.yaml", []byte(apiary), spec.Options{}, &diags), &diags).Channels[channel]
	if diags.HasErrors() {
		t.Fatal(diags.Err())
	}
	return sample.OfEvent(c, c.Messages[0]), c.Messages[0]
}

func TestThePartsOfAnEventAgree(t *testing.T) {
	events, _ := eventsOf(t, 0)
	for seed := range uint64(20) {
		e, err := events.Draw(seed, nil)
		if err != nil {
			t.Fatal(err)
		}
		var payload struct{ Box struct{ Number json.Number } }
		if err := json.Unmarshal(e.Payload(), &payload); err != nil {
			t.Fatal(err)
		}
		hive, _ := e.Params().Get("hive")
		keeper, _ := e.Params().Get("keeper")
		email, _ := e.Params().Get("email")
		keeperHeader, _ := e.Headers().Get("keeper")
		eventType, _ := e.Headers().Get("ce_type")
		if hive != payload.Box.Number.String() || keeper != keeperHeader || eventType != "weighed" ||
			!regexp.MustCompile(`^[a-z]+ [A-Z]{4}$`).MatchString(email+" "+e.Key()) {
			t.Errorf("%s, %s, %s and the key %s", e.ParamsJSON(), e.HeadersJSON(), e.Payload(), e.Key())
		}
	}
}

func TestAGivenParameterReachesItsLocation(t *testing.T) {
	events, _ := eventsOf(t, 0)
	e, err := events.Draw(1, provider.Headers{{Name: "hive", Value: "42"}})
	if err != nil || string(e.Payload()) != `{"box":{"number":42}}` {
		t.Errorf("got %v", err)
	}
	for _, value := range []string{"100", "4", "many"} {
		if _, err := events.Draw(1, provider.Headers{{Name: "hive", Value: value}}); err == nil {
			t.Errorf("hive %s was accepted", value)
		}
	}
}

func TestAnAvroKeyIsInAvrosJSON(t *testing.T) {
	events, m := eventsOf(t, 1)
	format, _ := m.AvroKey.DynamicKey()
	hasUnion := false
	for seed := range uint64(10) {
		e, err := events.Draw(seed, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := format.EncodeKey(e.Key()); err != nil {
			t.Errorf("%s: %v", e.Key(), err)
		}
		hasUnion = hasUnion || regexp.MustCompile(`"site":\{"string":`).MatchString(e.Key())
	}
	if !hasUnion {
		t.Error("no key has its optional field")
	}
}
