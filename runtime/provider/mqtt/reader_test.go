package mqtt

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func TestBacklogIsBoundedInBytes(t *testing.T) {
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			const keepAlive = 4 * time.Second
			url := mqtttest.Run(t, "max_inflight_messages 1024").URL() + "?version=" + version
			p := rig.Connect(t, url)
			s := rig.Group(&provider.Channel{Address: "bulk"}, "g")
			p.Read(s).Close()
			body := strings.Repeat("x", 1<<20)
			count := 2 * provider.MaxPendingBytes / len(body)
			for range count {
				p.Send(s.Channel, body)
			}

			r := rig.Connect(t, url, func(c *provider.Config) {
				c.Server.Bindings = provider.Bindings{mqttbinding.Server{KeepAlive: keepAlive}}
			}).Read(s)
			first := r.Next()
			rig.Eventually(t, "the socket to be paused", first.(*delivery).reader.paused)
			// Neither side may take the other for dead meanwhile.
			time.Sleep(5 * keepAlive / 2)
			rig.Must(t, first.Lease().Err())
			if held := len(r.Deliveries); held > count*3/4 {
				t.Fatalf("%d of %d messages of a MiB are held", held, count)
			}
			first.Ack()
			for range count - 1 {
				r.Expect(body)
			}
		})
	}
}

// A process that wakes from a pause asks before any timer or goroutine has run.
func TestLeaseFollowsTheClock(t *testing.T) {
	lease := &readerLease{hold: providerkit.NewLease(t.Context(), time.Now().Add(-time.Second))}
	lease.Context, lease.end = context.WithCancel(t.Context())
	if lease.Err() == nil {
		t.Error("the lease outlasts the instance's hold on the session")
	}
}

func TestZeroIsMQTTsOwn(t *testing.T) {
	c := &client{v5: true, sessions: 1, binding: mqttbinding.Server{NoKeepAlive: true, SessionEndsOnDisconnect: true}}
	p, err := c.plan(rig.Group(&provider.Channel{Address: "a"}, "g"), true)
	rig.Must(t, err)
	connect := connectPacket5(p.connectOptions(0, nil))
	if connect.KeepAlive != 0 || connect.Properties.SessionExpiryInterval != nil || connect.CleanStart {
		t.Errorf("got %+v with %+v", connect, connect.Properties)
	}
}
