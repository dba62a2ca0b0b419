package mqtt_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

func TestHeldEventHoldsUpNoOther(t *testing.T) { eachVersion(t, nil, heldEventHoldsUpNoOther) }

// More events follow the held one than any window takes, and only that one comes again.
func heldEventHoldsUpNoOther(t *testing.T, url string) {
	const count = 1100
	p := rig.Connect(t, url)
	s := rig.Group(plainChannel(), "g")
	r := p.Read(s)
	p.Send(s.Channel, rig.Numbers(0, count)...)
	r.Next()
	r.Expect(rig.Numbers(1, count)...)
	r.Close()
	p.Send(s.Channel, "next")
	p.Read(s).Expect("0", "next")
}

// If a later event got the held one's packet id, its ack would remove the held one from the session.
func TestAcksStopBeforePacketIDsComeRound(t *testing.T) {
	t.Parallel()
	const handled = math.MaxUint16 / 2
	p := rig.Connect(t, mqtttest.Run(t).URL())
	s := rig.Group(plainChannel(), "g")
	r := p.Read(s)
	p.Send(s.Channel, rig.Numbers(0, handled)...)
	r.Next()
	r.Expect(rig.Numbers(1, handled)...)
	r.Close()

	p.Send(s.Channel, "next")
	r = p.Read(s)
	r.Expect("0")
	second := string(r.Next().Message().Body)
	if n, err := strconv.Atoi(second); err != nil || n < handled/2 {
		t.Errorf("the first event that was left unacked is %q", second)
	}
}

// With one message in flight, the trial of the broker cannot pass.
func TestBrokerThatFailsTheTrialOfAcksStillWorks(t *testing.T) {
	t.Parallel()
	p := rig.Connect(t, mqtttest.Run(t, "max_inflight_messages 1").URL()+"?version=3.1.1")
	s := rig.Group(plainChannel(), "g")
	r := p.Read(s)
	p.Send(s.Channel, "a", "b")
	r.Expect("a", "b")
}
