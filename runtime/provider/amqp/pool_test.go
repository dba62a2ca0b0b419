package amqp_test

import (
	"strconv"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

func TestSubscriptionsShareConnectionsAndEndAlone(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		const count, maxConnections = 36, 17
		proxy := rig.NewProxy(t, url)
		p := rig.Connect(t, proxy.URL)
		direct, other := clients(t, url)
		var subs []provider.Subscription
		var readers []*rig.Reader
		var held []provider.Delivery
		for i := range count {
			s := rig.Group(onQueue(), "g")
			s.Ordered = true
			direct.Send(s.Channel, strconv.Itoa(i))
			r := p.Read(s)
			subs = append(subs, s)
			readers = append(readers, r)
			held = append(held, r.Next())
		}
		if n := proxy.Accepted(); n > maxConnections {
			t.Errorf("%d subscriptions have opened %d connections", count, n)
		}

		// One that is closed gives up its message and its lock.
		readers[0].Close()
		direct.Read(subs[0]).Expect("0")
		// One that the broker cancels starts again.
		_, err := other.QueueDelete(subs[1].Channel.Address, false, false, false)
		rig.Must(t, err)
		<-held[1].Lease().Done()
		rig.Eventually(t, "a new queue", func() bool { return direct.Try(rig.Message(subs[1].Channel, "again")) == nil })
		readers[1].Expect("again")
		// A second instance on the same client does not get the first one's lock.
		standby := p.Read(subs[2])
		direct.Send(subs[2].Channel, "next")
		readers[2].Expect("next")
		readers[2].Close()
		standby.Expect("2")

		for i := 3; i < count; i++ {
			if err := held[i].Lease().Err(); err != nil {
				t.Errorf("subscription %d has lost its lease: %v", i, err)
			}
		}
	})
}
