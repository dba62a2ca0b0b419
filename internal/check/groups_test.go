package check_test

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/internal/system"
)

func TestTwoReceiversThatDivideEvents(t *testing.T) {
	inGroup := func(address string) side {
		return side{channel: "address: " + address, operation: "x-evgen: {group: g}"}
	}
	queue := side{channel: "address: a, bindings: {amqp: {is: queue}}"}
	workQueue := side{channel: "address: a, x-evgen: {retention: workqueue}"}
	for _, c := range []struct {
		name, protocol        string
		sender, first, second side
		want                  string
	}{
		{"groups of their own", "nats", side{}, side{}, side{}, ""},
		{"one group", "nats", side{}, inGroup("a"), inGroup("a"), "error"},
		{"one group, two subjects", "nats", side{}, inGroup("a"), inGroup("b"), ""},
		{"one group, two topics", "kafka", side{}, inGroup("a"), inGroup("b"), "warning"},
		{"one queue", "amqp", queue, queue, queue, "error"},
		{"a workqueue stream", "nats", workQueue, side{}, side{}, "error"},
	} {
		report := check.Check(system.New([]*system.Application{
			application(t, "a.yaml", c.sender.text("A", "send", c.protocol)),
			application(t, "b.yaml", c.first.text("B", "receive", c.protocol)),
			application(t, "c.yaml", c.second.text("C", "receive", c.protocol)),
		}))
		var got []string
		for _, f := range report.Findings {
			if f.Kind == "group" {
				got = append(got, string(f.Severity))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: want %q, got\n%s", c.name, c.want, report.Text())
		}
	}
}
