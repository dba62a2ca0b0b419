package provider

import "testing"

func TestAtKeepsTheDocumentsPath(t *testing.T) {
	server := Server{URL: "mqtt://{host}:1883/site/{site}"}
	for given, want := range map[string]string{
		"mqtt://127.0.0.1:1":           "mqtt://127.0.0.1:1/site/{site}",
		"127.0.0.1:1":                  "127.0.0.1:1/site/{site}",
		"mqtts://u:p@a:1?sessions=2":   "mqtts://u:p@a:1/site/{site}?sessions=2",
		"mqtt://a:1,mqtt://b:1":        "mqtt://a:1,mqtt://b:1/site/{site}",
		"mqtt://127.0.0.1:1/elsewhere": "mqtt://127.0.0.1:1/elsewhere",
		"mqtt://127.0.0.1:1/":          "mqtt://127.0.0.1:1/",
		"nats://127.0.0.1:1":           "nats://127.0.0.1:1",
	} {
		if got := server.At(given).URL; got != want {
			t.Errorf("At(%q) = %q, want %q", given, got, want)
		}
	}
}
