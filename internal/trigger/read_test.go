package trigger_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec/diag"
)

func read(t *testing.T, text string) []*trigger.Trigger {
	t.Helper()
	var diags diag.List
	triggers := trigger.Read("t.yaml", []byte(text), &diags)
	if all := diags.All(); len(all) > 0 {
		t.Fatal(all)
	}
	return triggers
}

func TestAFileAsWindowsSavesItReadsTheSame(t *testing.T) {
	data, _ := os.ReadFile("testdata/everything.yaml")
	want := read(t, string(data))
	if got := read(t, "\uFEFF"+strings.ReplaceAll(string(data), "\n", "\r\n")); len(want) != 5 || !reflect.DeepEqual(got, want) {
		t.Errorf("read %d and %d triggers, which differ", len(got), len(want))
	}
}

func manifest(spec string) string {
	return "{apiVersion: eventing.knative.dev/v1, kind: Trigger, metadata: {name: t, namespace: shop}, spec: {" + spec + "}}"
}

func TestKnativeDelivery(t *testing.T) {
	for delivery, want := range map[string]string{
		"":                                 "1 [] -1ns 0s",
		"timeout: PT2.5S":                  "1 [] 2.5s 0s",
		"retry: 0, retryAfterMax: PT0S":    "1 [] -1ns -1ns",
		"retry: 3, backoffDelay: 'PT0,5S'": "4 [500ms 1s 2s] -1ns 0s",
		"retry: 3, backoffDelay: PT1M, backoffPolicy: linear, retryAfterMax: P1DT1H": "4 [1m0s 2m0s 3m0s] -1ns 25h0m0s",
		"retry: 1000000, backoffDelay: PT5H":                                         "1000001 [5h0m0s 10h0m0s 20h0m0s] -1ns 0s",
	} {
		x := read(t, manifest("subscriber: {uri: 'http://a'}, delivery: {"+delivery+"}"))[0]
		if got := fmt.Sprint(x.Delivery.MaxDeliver, x.Delivery.Backoff, x.Sink.Timeout, x.Sink.MaxRetryAfter); got != want {
			t.Errorf("%s: got %s, want %s", delivery, got, want)
		}
	}
}

func TestKnativeTriggerInheritsItsBrokersDelivery(t *testing.T) {
	broker := func(metadata, delivery string) string {
		return "\n---\n{apiVersion: eventing.knative.dev/v1, kind: Broker, metadata: {" + metadata + "}, spec: {delivery: {" + delivery + "}}}"
	}
	brokers := broker("name: default, namespace: other", "retry: 9") +
		broker("name: default, namespace: shop", "retry: 2, backoffDelay: PT1S, timeout: PT3S, deadLetterSink: {ref: {kind: Service, name: parked}}") +
		broker("name: anywhere", "retry: 4")
	const inherited = "3 [1s 2s] 3s http://parked.shop.svc.cluster.local"
	for spec, want := range map[string]string{
		"broker: default":      inherited,
		"delivery: null":       inherited,
		"delivery: {retry: 1}": "2 [] -1ns",
		"delivery: {}":         "1 [] -1ns",
		"broker: anywhere":     "5 [] -1ns",
		"broker: absent":       "0 [] -1ns",
		"brokerRef: {name: default, namespace: other}": "10 [] -1ns",
	} {
		x := read(t, manifest("subscriber: {uri: 'http://a'}, "+spec)+brokers)[0]
		got := fmt.Sprint(x.Delivery.MaxDeliver, x.Delivery.Backoff, x.Sink.Timeout)
		if x.DeadLetter != nil {
			got += " " + x.DeadLetter.Target.Value
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestKnativeSubscribers(t *testing.T) {
	for subscriber, want := range map[string]string{
		"uri: 'https://a/b'":                                         "webhook https://a/b",
		"ref: {kind: Service, name: a}":                              "webhook http://a.shop.svc.cluster.local",
		"ref: {kind: Service, name: a, namespace: b}, uri: 'in?x=1'": "webhook http://a.b.svc.cluster.local/in?x=1",
		"ref: {kind: KafkaChannel, name: audit}":                     "channel audit",
	} {
		s := read(t, manifest("subscriber: {"+subscriber+"}"))[0].Sink
		if got := fmt.Sprint(s.Kind, " ", s.Target.Value); got != want {
			t.Errorf("%s: got %s, want %s", subscriber, got, want)
		}
	}
}

func TestManifestsAmongOthers(t *testing.T) {
	triggers := read(t, "---\nkind: Broker\n---\n---\nkind: List\nitems: ["+manifest("subscriber: {uri: 'http://a'}")+"]\n---\ntriggers: [{name: u, sink: {log: info}}]")
	if len(triggers) != 2 || triggers[1].Name.Pos.String() != "t.yaml:8:19" {
		t.Errorf("got %+v", triggers)
	}
}

func TestWholeFileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "the file is empty",
		"kind: Service":        "holds no triggers",
		"- name: a":            "must be an object, not a list",
		"trigger: []":          `unknown key "trigger"`,
		"triggers: [a: [b, c]": "t.yaml:1:",
		"triggers: [{name: a, sink: {log: info}, filter: " + strings.Repeat("{not: ", 40) + "{}" + strings.Repeat("}", 40) + "}]": "deeper than the limit of 32",
	} {
		var diags diag.List
		if got := trigger.Read("t.yaml", []byte(text), &diags); len(got) > 0 || !strings.Contains(fmt.Sprint(diags.Err()), want) {
			t.Errorf("%.40s: got %v, want %s", text, diags.Err(), want)
		}
	}
	var diags diag.List
	if trigger.Load("testdata/missing.yaml", &diags); !strings.Contains(fmt.Sprint(diags.Err()), "missing.yaml:1:1: error: cannot read the trigger file") {
		t.Error(diags.Err())
	}
}
