package amqp_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func letters(t *testing.T, p rig.Client, c *provider.Channel, group string) ([]*provider.DeadLetter, error) {
	var all []*provider.DeadLetter
	for l, err := range p.Store().DeadLetters(rig.Context(t), provider.DeadLetterQuery{Channels: []*provider.Channel{c}, Group: group}) {
		if err != nil {
			return all, err
		}
		all = append(all, l)
	}
	return all, nil
}

func wantRefused(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "ACCESS_REFUSED") {
		t.Errorf("%s: got %v, want the broker's refusal", what, err)
	}
}

func TestServicesAreKeptApart(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		ctx := rig.Context(t)
		billing := rig.Connect(t, url, as("billing"))
		shipping := rig.Connect(t, url, as("shipping"))
		c := &provider.Channel{Name: "c", Address: rig.Name()}
		s := rig.Group(c, "billing.charge")
		r := billing.Read(s)
		shipping.Send(c, "event")
		r.Next().(provider.Retrier).Retry(time.Millisecond, 1)
		r.Expect("event")

		billing.StoreLetters(s, "card")
		shipping.StoreLetters(rig.Group(c, "shipping.pack"), "parcel")
		billing.ExpectLetters(c, "card")
		shipping.ExpectLetters(c, "parcel")
		rig.Connect(t, url).ExpectLetters(c, "card", "parcel")
		_, err := letters(t, shipping, c, s.Group)
		wantRefused(t, "listing another service's group", err)
		_, err = rig.Connect(t, url, as("nobody")).Letters(c)
		wantRefused(t, "listing with no permissions", err)
		_, err = shipping.TryRead(s)
		wantRefused(t, "joining another service's group", err)

		own, err := letters(t, billing, c, s.Group)
		rig.Must(t, err)
		wantRefused(t, "replaying to another service", shipping.Store().Replay(ctx, c, own[0]))
		wantRefused(t, "deleting another service's letter", shipping.Store().DeleteDeadLetter(ctx, c, own[0]))
		rig.Must(t, billing.Store().Replay(ctx, c, own[0]))
		r.Expect("card")

		replies := make(chan provider.Delivery, 1)
		address, inbox, err := billing.Provider.(provider.Inboxer).Inbox(ctx, func(d provider.Delivery) { replies <- d })
		rig.Must(t, err)
		_, spy := clients(t, strings.Replace(url, "://", "://shipping:secret@", 1))
		tap, err := spy.QueueDeclare("evgen.tap.shipping."+rig.Name(), false, false, true, false, nil)
		rig.Must(t, err)
		wantRefused(t, "binding to another service's replies", spy.QueueBind(tap.Name, "", address, false, nil))
		reply := rig.Message(c, "answer")
		reply.Reply = true
		reply.Address = address
		rig.Must(t, shipping.Try(reply))
		if got := (<-replies).Message(); string(got.Body) != "answer" {
			t.Errorf("got %+v", got)
		}
		rig.Must(t, inbox.Close(ctx))
		rig.Must(t, shipping.Try(reply)) // a requester that has left is no error
	})
}

func TestReplyCannotBeAimedAtAGroup(t *testing.T) {
	p, _ := both(t)
	reply := rig.Message(onQueue(), "forged")
	reply.Reply = true
	reply.Address = "evgen.group.billing.charge"
	if err := p.Try(reply); err == nil || !strings.Contains(err.Error(), "evgen's own") {
		t.Errorf("got %v", err)
	}
}

// The first release made one queue for a channel's letters, and no exchanges of its own.
func TestQueuesOfTheFirstRelease(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		ctx := rig.Context(t)
		_, old := clients(t, url)
		c := &provider.Channel{Name: "c", Address: rig.Name()}
		s := rig.Group(c, "g")
		groupQueue := "evgen.group.g." + c.Address + "." + providerkit.Digest("amq.topic", c.Address, "g")
		letterQueue := "evgen.dead." + c.Address + "." + providerkit.Digest("amq.topic", c.Address)
		args := amqp091.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(1<<31 - 1)}
		_, err := old.QueueDeclare(letterQueue, true, false, false, false, args)
		rig.Must(t, err)
		args["x-consumer-timeout"] = (24 * time.Hour).Milliseconds()
		_, err = old.QueueDeclare(groupQueue, true, false, false, false, args)
		rig.Must(t, err)
		rig.Must(t, old.QueueBind(groupQueue, c.Address, "amq.topic", false, nil))
		for _, id := range []string{"a", "b"} {
			record := "evgen-dead-letter/1\n" + `{"id":"` + id + `","channel":"c","subscription":"` + c.Address +
				`","group":"g","reason":"permanent","error":"","attempts":1,"address":"` + c.Address + `","size":1}` + "\n" + id
			rig.Must(t, old.Publish("", letterQueue, false, false, amqp091.Publishing{MessageId: id, Body: []byte(record)}))
		}
		rig.Eventually(t, "the old letters", func() bool { return old.ready(letterQueue) == 2 })

		// A program that may not create goes on with what there is.
		p := rig.Connect(t, url, withoutCreation)
		r := p.Read(s)
		p.StoreLetters(s, "c")
		p.ExpectLetters(c, "a", "b", "c")
		listed, err := letters(t, p, c, "g")
		rig.Must(t, err)
		rig.Must(t, p.Store().Replay(ctx, c, listed[0]))
		r.Expect("a")
		rig.Must(t, p.Store().DeleteDeadLetter(ctx, c, listed[0]))

		p = rig.Connect(t, url)
		drift, err := p.Provision(c, s)
		if err != nil || len(drift) > 0 {
			t.Fatalf("got drift %+v and error %v", drift, err)
		}
		p.StoreLetters(s, "d")
		p.ExpectLetters(c, "b", "c", "d")
		rig.Must(t, p.Store().Replay(ctx, c, listed[1]))
		r.Expect("b")
	})
}

func TestLookingCreatesNothingLasting(t *testing.T) {
	t.Parallel()
	server := rabbit4.require(t)
	url := server.URL() + "/empty"
	c := &provider.Channel{Name: "c", Address: "orders"}
	transient := onTransientQueue()
	p := rig.Connect(t, url, withoutCreation)
	for _, ch := range []*provider.Channel{c, transient} {
		_, err := p.Provision(ch)
		rig.Must(t, err)
		p.ExpectLetters(ch)
	}
	p.Read(rig.Group(c, "")).Close()
	rig.Eventually(t, "an empty virtual host", func() bool {
		queues, err := server.Ctl("list_queues", "--vhost", "empty", "name")
		rig.Must(t, err)
		return strings.TrimSpace(queues) == ""
	})
	exchanges, err := server.Ctl("list_exchanges", "--vhost", "empty", "name")
	rig.Must(t, err)
	if slices.ContainsFunc(strings.Fields(exchanges), func(name string) bool { return !strings.HasPrefix(name, "amq.") }) {
		t.Errorf("the exchanges are %s", exchanges)
	}
}

func TestLookingBindsNothing(t *testing.T) {
	_, other := both(t)
	c := onQueue()
	provider.Rebind(&c.Bindings, func(b *amqpbinding.Channel) { b.Exchange.Name = "amq.direct" })
	_, err := other.QueueDeclare(c.Address, true, false, false, false, nil)
	rig.Must(t, err)
	_, err = rig.Connect(t, broker(t), withoutCreation).Provision(c)
	rig.Must(t, err)
	other.send("amq.direct", c.Address, "through a binding")
	other.send("", c.Address, "straight")
	if d := other.get(c.Address); string(d.Body) != "straight" {
		t.Errorf("got a message %s", d.Body)
	}
}

func TestPeerChannelNeedsTheGroupsPermissions(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		billing := rig.Connect(t, url, as("billing"), withoutCreation)
		c := billing.Provider.(provider.PeerNamer).PeerChannel(rig.Group(&provider.Channel{Name: "c", Address: rig.Name()}, "billing.charge"))
		_, err := billing.Provision(c)
		rig.Must(t, err)
		s := provider.Subscription{Channel: c, Address: provider.Literal("peer.a1")}
		r := billing.Read(s)
		work := rig.Message(c, "work")
		work.Address = "peer.a1"
		rig.Must(t, billing.Try(work))
		r.Expect("work")

		shipping := rig.Connect(t, url, as("shipping"))
		wantRefused(t, "sending to another service's peer", shipping.Try(work))
		_, err = shipping.TryRead(s)
		wantRefused(t, "listening to another service's peer", err)
		r.Close()
		rig.Must(t, billing.Try(work))
	})
}
