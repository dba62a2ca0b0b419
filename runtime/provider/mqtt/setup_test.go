package mqtt

import (
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

// A process can die between connecting as a new session and subscribing it.
func TestProvisionSubscribesASessionThatWasLeftEmpty(t *testing.T) {
	t.Parallel()
	p := rig.Connect(t, mqtttest.Run(t).URL())
	s := rig.Group(&provider.Channel{Address: "orders"}, "g")
	c := p.Provider.(*client)
	plan, err := c.plan(s, true)
	rig.Must(t, err)
	empty, err := c.connect(rig.Context(t), plan.connectOptions(0, nil))
	rig.Must(t, err)
	empty.close(rig.Context(t))

	_, err = p.Provision(s.Channel, s)
	rig.Must(t, err)
	p.Send(s.Channel, "before the start")
	r := p.Read(s)
	p.Send(s.Channel, "after the start")
	r.Expect("before the start", "after the start")
}

// A group that is taken to have no rights keeps no dead letters, and passes the events that wait behind them.
func TestOneLostConnectionIsNotTakenForARefusal(t *testing.T) {
	t.Parallel()
	proxy := rig.NewProxy(t, mqtttest.Run(t).URL())
	p := rig.Connect(t, proxy.URL)
	proxy.CutOnceAt("evgen/sync/")
	s := rig.Group(&provider.Channel{Address: "orders"}, "g")
	p.Read(s)
	p.StoreLetters(s, "letter")
	p.ExpectLetters(s.Channel, "letter")
}
