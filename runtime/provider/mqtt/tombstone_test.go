package mqtt_test

import (
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

func TestTombstones(t *testing.T) { eachVersion(t, nil, tombstones) }

func tombstones(t *testing.T, url string) {
	p := rig.Connect(t, url)
	expect := func(r *rig.Reader, what string, want bool) {
		t.Helper()
		d := r.Next()
		if m := d.Message(); m.Tombstone != want || len(m.Body) > 0 {
			t.Errorf("%s: got the body %q, and Tombstone is %t", what, m.Body, m.Tombstone)
		}
		d.Ack()
	}
	retained := channel(mqttbinding.Operation{Retain: true})
	r := p.Read(rig.Group(retained, "g"))
	p.Send(retained, "on")
	r.Expect("on")
	remove := rig.Message(retained, "")
	remove.Bindings = nil
	remove.Tombstone = true
	rig.Must(t, p.Try(remove))
	expect(r, "a delete", true)
	late := p.Read(rig.Group(retained, "late"))
	p.Send(retained, "on again")
	late.Expect("on again")

	plain := plainChannel()
	r = p.Read(rig.Group(plain, "g"))
	p.Send(plain, "")
	expect(r, "a message with no payload", false)
	if p.Capabilities().Headers {
		p.Send(&provider.Channel{Address: plain.Address, Bindings: retained.Bindings}, "")
		expect(r, "another program's delete", true)
	}
}

// retainedWithDots is for RabbitMQ, which stores a dot as a slash.
func retainedWithDots(t *testing.T, url string) {
	p := rig.Connect(t, url)
	c := channel(mqttbinding.Operation{Retain: true})
	c.Address += ".current"
	p.Send(c, "on")
	if got := p.Read(rig.Group(c, "g")).Next().Message().Address; got != c.Address {
		t.Errorf("the retained message of %s came as that of %s", c.Address, got)
	}
}
