package mqtt_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

// rights is the ACL of docs/mqtt.md.
const rights = `user billing
topic readwrite shop/#
topic readwrite evgen/+/billing/#
topic write evgen/inbox/#

user shipping
topic readwrite shop/#
topic readwrite evgen/+/shipping/#
topic write evgen/inbox/#

user operator
topic readwrite evgen/#
`

func asService(name string) func(*provider.Config) {
	return func(c *provider.Config) {
		c.Application = name
		c.Credentials = provider.Credentials{User: name, Password: "secret"}
	}
}

func TestServicesCannotReachEachOthersTopics(t *testing.T) {
	passwords := file(t, "billing:secret\nshipping:secret\noperator:secret\n")
	daemon.Require(t, exec.Command("mosquitto_passwd", "-U", passwords).Run())
	config := []string{"allow_anonymous false", "password_file " + passwords, "acl_file " + file(t, rights)}
	eachVersion(t, config, func(t *testing.T, url string) {
		ctx := rig.Context(t)
		billing := rig.Connect(t, url, asService("billing"))
		shipping := rig.Connect(t, url, asService("shipping"))
		operator := rig.Connect(t, url, asService("operator"))
		c := &provider.Channel{Name: "orders", Address: "shop/orders"}
		bills := rig.Group(c, "billing.takeOrder")
		biller := billing.Read(bills)
		// Two instances that could not see each other would evict each other, and Expect would get repeats.
		rig.Connect(t, url, asService("billing")).Read(bills)
		spy := shipping.Read(rig.Group(&provider.Channel{Address: "evgen/dead/billing/#"}, ""))
		replays := operator.Read(rig.Group(&provider.Channel{Address: "evgen/replay/#"}, ""))

		billing.StoreLetters(bills, "bill")
		shipping.StoreLetters(rig.Group(c, "shipping.takeOrder"), "parcel")
		billing.ExpectLetters(c, "bill")
		shipping.ExpectLetters(c, "parcel")
		operator.ExpectLetters(c, "bill", "parcel")
		var refusal error
		for _, err := range shipping.Store().DeadLetters(ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{c}, Group: bills.Group}) {
			refusal = err
		}
		if refusal == nil || !strings.Contains(refusal.Error(), "allow it evgen/+/billing/#") {
			t.Errorf("listing another service's letters: got %v", refusal)
		}

		letter := &provider.DeadLetter{ID: "bill", Subscription: c.Address, Group: bills.Group, Message: rig.Message(c, "bill").Message}
		if shipping.Store().Replay(ctx, c, letter) == nil || shipping.Store().DeleteDeadLetter(ctx, c, letter) == nil {
			t.Error("one service replayed or deleted the letter of another")
		}
		rig.Must(t, billing.Store().Replay(ctx, c, letter))
		biller.Expect("bill")
		forged := rig.Message(&provider.Channel{Address: replays.Next().Message().Address}, "forged")
		_ = rig.Connect(t, url, asService("shipping")).Try(forged) // MQTT 3.1.1 cannot refuse it
		shipping.Send(c, "real")
		biller.Expect("real")

		replies := make(chan provider.Delivery, 1)
		inbox, consumer, err := billing.Provider.(provider.Inboxer).Inbox(ctx, func(d provider.Delivery) { replies <- d })
		rig.Must(t, err)
		defer consumer.Close(ctx)
		eavesdropper := shipping.Read(rig.Group(&provider.Channel{Address: "evgen/inbox/#"}, ""))
		shipping.Send(&provider.Channel{Address: inbox}, "reply")
		rig.Eventually(t, "the reply", func() bool { return len(replies) > 0 })
		shipping.Send(&provider.Channel{Address: "evgen/inbox/shipping/own"}, "its own")
		eavesdropper.Expect("its own")
		if len(spy.Deliveries) > 0 {
			t.Error("one service read the letters of another")
		}
	})
}

// MQTT 3.1.1 acks a forbidden publish, and the bus deletes a letter once its replay has succeeded.
func TestForbiddenReplayIsAnError(t *testing.T) {
	acl := file(t, "topic readwrite evgen/sync/#\ntopic readwrite evgen/dead/#\n")
	eachVersion(t, []string{"acl_file " + acl}, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		s := rig.Group(plainChannel(), "g")
		p.StoreLetters(s, "letter")
		letter := &provider.DeadLetter{ID: "letter", Subscription: s.Channel.Address, Group: s.Group, Message: rig.Message(s.Channel, "letter").Message}
		if p.Store().Replay(rig.Context(t), s.Channel, letter) == nil {
			t.Error("a replay that the broker dropped has succeeded")
		}
	})
}

// An ordered group looks for its waiting events before it handles any, and this user cannot.
func TestOrderedGroupRunsWithoutEvgensTopics(t *testing.T) {
	eachVersion(t, []string{"acl_file " + file(t, "topic readwrite shop/#\n")}, func(t *testing.T, url string) {
		type order struct{ ID string }
		ctx := rig.Context(t)
		orders := bus.Define[order](bus.Def{Type: "order", Address: "shop/orders", Key: "/ID"})
		b, err := bus.Connect(ctx, orders.Channel.Document(), bus.URL(url))
		rig.Must(t, err)
		defer b.Close(ctx)
		var handled atomic.Bool
		_, err = b.Subscribe(ctx, orders.Subscribe("g", func(context.Context, bus.Event[order, bus.None, bus.None]) error {
			handled.Store(true)
			return nil
		}))
		rig.Must(t, err)
		_, err = orders.Publish(ctx, b, order{ID: "1"})
		rig.Must(t, err)
		rig.Eventually(t, "the event", handled.Load)
		rig.Must(t, b.Health(ctx))
	})
}

func TestPeerChannelNeedsTheServicesRights(t *testing.T) {
	eachVersion(t, []string{"acl_file " + file(t, "topic readwrite evgen/+/billing/#\n")}, func(t *testing.T, url string) {
		p := rig.Connect(t, strings.Replace(url, "?", "/site/1?", 1))
		peer := func(group string) (provider.Subscription, *provider.Outgoing) {
			c := p.Provider.(provider.PeerNamer).PeerChannel(rig.Group(plainChannel(), group))
			work := rig.Message(c, "work")
			work.Address = strings.Replace(c.Address, "{peer}", "a1", 1)
			return provider.Subscription{Channel: c, Address: provider.Literal(work.Address)}, work
		}
		s, work := peer("billing.takeOrder")
		rig.Must(t, p.Try(work))
		r := p.Read(s)
		rig.Must(t, p.Try(work))
		r.Expect("work")

		s, work = peer("shipping.takeOrder")
		if _, err := p.TryRead(s); !errors.Is(err, provider.ErrUnsupported) || !errors.Is(p.Try(work), provider.ErrUnsupported) {
			t.Errorf("another service's channel: got %v", err)
		}
	})
}

func TestPeerListenersShareAConnectionAndOutliveIt(t *testing.T) {
	t.Parallel()
	server := mqtttest.Run(t)
	proxy := rig.NewProxy(t, server.URL())
	p := rig.Connect(t, proxy.URL)
	c := p.Provider.(provider.PeerNamer).PeerChannel(rig.Group(plainChannel(), "billing.takeOrder"))
	address := func(peer string) string { return strings.Replace(c.Address, "{peer}", peer, 1) }
	listen := func(peer string) *rig.Reader {
		return p.Read(provider.Subscription{Channel: c, Address: provider.Literal(address(peer))})
	}
	leaving := listen("all")
	connections := proxy.Accepted()
	readers := map[string]*rig.Reader{"all": listen("all"), "a1": listen("a1")}
	if added := proxy.Accepted() - connections; added > 0 {
		t.Errorf("further listeners have opened %d connections", added)
	}
	leaving.Close()
	expectWork := func() {
		for peer, r := range readers {
			work := rig.Message(c, peer)
			work.Address = address(peer)
			rig.Eventually(t, "work for "+peer, func() bool { return p.Try(work) == nil && len(r.Deliveries) > 0 })
			r.Expect(peer)
		}
	}
	expectWork()
	for peer := range readers {
		readers[peer].Close()
		readers[peer] = listen(peer)
	}
	rig.Must(t, server.Restart())
	expectWork()
}
