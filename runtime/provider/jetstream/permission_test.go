package jetstream_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

// billingConsumer is the consumer of the group in the docs' example.
const billingConsumer = "billing_763f9d0a6906"

// documented returns a user with the rights of some rows of the table in docs/nats.md.
func documented(t *testing.T, name string, rename *strings.Replacer, rows ...string) *server.User {
	page, err := os.ReadFile("../../../docs/nats.md")
	check(t, err)
	subjects := func(cell string) (all []string) {
		for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			all = append(all, rename.Replace(match[1]))
		}
		return all
	}
	rights := &server.Permissions{Publish: &server.SubjectPermission{}, Subscribe: &server.SubjectPermission{}}
	for _, row := range rows {
		cells := regexp.MustCompile(`(?m)^\| ` + row + ` \|(.*)\|(.*)\|$`).FindStringSubmatch(string(page))
		if cells == nil {
			t.Fatalf("the docs have no row %q", row)
		}
		rights.Publish.Allow = append(rights.Publish.Allow, subjects(cells[1])...)
		rights.Subscribe.Allow = append(rights.Subscribe.Allow, subjects(cells[2])...)
	}
	return &server.User{Username: name, Password: "secret", Permissions: rights}
}

func service(t *testing.T, name, consumer string) *server.User {
	return documented(t, name, strings.NewReplacer(billingConsumer, consumer, "billing", name), "Connect", "Publish", "Consume")
}

// users adds to an administrator, who needs no login.
func users(others ...*server.User) natstest.Option {
	return func(o *server.Options) {
		o.NoAuthUser = "admin"
		o.Users = append(others, &server.User{Username: "admin"})
	}
}

func as(name string) func(*provider.Config) {
	return func(c *provider.Config) {
		c.Application = name
		c.Credentials = provider.Credentials{User: name, Password: "secret"}
	}
}

// The suite's user has every right but those over all letters, so it takes the way of a scoped user.
func TestSuiteWithDocumentedPermissions(t *testing.T) {
	const streams = 150
	anyName := strings.NewReplacer(billingConsumer, "*", "INFO.ORDERS.billing", "INFO.*.*", "ORDERS_EVGEN", "*", "ORDERS", "*")
	user := documented(t, "billing", anyName, "Connect", "Publish", "Consume", "Create", "Read history", "Respond")
	rights := user.Permissions
	// The wildcard for a stream's name must not open the companions.
	rights.Publish.Deny = []string{"$JS.API.STREAM.MSG.GET._SHARED_EVGEN"}
	for i := range streams {
		rights.Publish.Deny = append(rights.Publish.Deny, fmt.Sprintf("$JS.API.STREAM.MSG.GET.S%d_EVGEN", i))
	}
	rights.Publish.Allow = append(rights.Publish.Allow, "*.events", "*.events.>")
	rights.Subscribe.Allow = append(rights.Subscribe.Allow, "*.events", "*.events.>")

	providertest.Run(t, func(t *testing.T) providertest.Broker {
		srv := natstest.Run(t, users(user))
		b := broker(srv.URL())
		b.Connect = func(t *testing.T) provider.Provider { return dial(t, srv.URL(), as("billing")) }
		var last atomic.Int32
		b.Prepare = func(c *provider.Channel) { c.Storage.Stream = fmt.Sprint("S", last.Add(1)) }
		return b
	})
}

func TestDocumentedPermissionsToCreateAndRead(t *testing.T) {
	w := newWorld(t, users(
		documented(t, "billing", strings.NewReplacer(), "Connect", "Publish", "Consume", "Create"),
		documented(t, "evgen", strings.NewReplacer("billing", "evgen"), "Connect", "Read history"),
	))
	w.p = w.dial(as("billing"))
	w.provisionGroup(w.p, w.group(ordered, func(s *provider.Subscription) { s.Start.Policy = provider.StartNew }))
	w.provision(&provider.Channel{Name: "audit", Address: "audit", Storage: w.orders.Storage})
	w.publish("1")
	w.subscribe(w.p, w.group(ordered)).expect("1")

	w.p = w.dial(as("evgen"), noCreate)
	equal(t, "history", w.history(w.orders), []string{"1"})
	w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.Group = "" })).expect("1")
}

func TestServicesAreKeptApart(t *testing.T) {
	const shippingConsumer = "shipping_7c4fc64d0873"
	operator := documented(t, "evgen", strings.NewReplacer("billing", "evgen"), "Connect", "Manage all dead letters")
	w := newWorld(t, users(service(t, "billing", billingConsumer), service(t, "shipping", shippingConsumer), operator),
		func(o *server.Options) { o.MaxPayload = 4096 })
	shippingGroup := func(s *provider.Subscription) { s.Group = "shipping" }
	w.provisionGroup(w.p, w.group(ordered))
	w.provisionGroup(w.p, w.group(ordered, shippingGroup))
	billing := w.dial(as("billing"), noCreate)
	shipping := w.dial(as("shipping"), noCreate)
	list := func(p *jetstream.Provider, group string) ([]*provider.DeadLetter, error) {
		return collect(p.DeadLetters(w.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{w.orders}, Group: group}))
	}

	// Each does all that it needs to with its own.
	large := strings.Repeat("x", 4000)
	for group, p := range map[string]*jetstream.Provider{"billing": billing, "shipping": shipping} {
		r := w.subscribe(p, w.group(ordered, func(s *provider.Subscription) { s.Group = group }))
		l := w.letter("0a", large)
		l.Group = group
		check(t, p.PutDeadLetter(w.ctx, w.orders, l))
		own, err := list(p, group)
		check(t, err)
		equal(t, "own letters", len(own), 1)
		check(t, p.Replay(w.ctx, w.orders, own[0]))
		r.expect(large)
		check(t, p.DeleteDeadLetter(w.ctx, w.orders, own[0]))
		own, err = list(p, group)
		equal(t, "after the delete", []any{len(own), err}, []any{0, nil})
		check(t, errors.Join(p.PutDeadLetter(w.ctx, w.orders, l), r.Close(w.ctx)))
	}

	letter := w.letter("0a", "forged")
	_, listing := list(shipping, "billing")
	_, joining := shipping.Subscribe(w.ctx, w.group(ordered), nil)
	for _, err := range []error{
		listing, joining,
		shipping.Replay(w.ctx, w.orders, letter),
		shipping.PutDeadLetter(w.ctx, w.orders, letter),
		shipping.DeleteDeadLetter(w.ctx, w.orders, letter),
	} {
		wantError(t, err, "no permission")
	}
	visible, err := list(shipping, "")
	wantError(t, err, "no permission")
	equal(t, "visible letters", []any{len(visible), visible[0].Group}, []any{1, "shipping"})

	inbox, _, err := billing.Inbox(w.ctx, func(provider.Delivery) {})
	check(t, err)
	_, err = shipping.Subscribe(w.ctx, provider.Subscription{Channel: &provider.Channel{Transient: true}, Address: provider.Literal(inbox)}, nil)
	wantError(t, err, `no permission to subscribe to "_INBOX.billing.`)

	peers := billing.PeerChannel(w.group(ordered))
	peer := provider.Subscription{Channel: peers, Address: provider.Literal(strings.Replace(peers.Address, "{peer}", "a", 1))}
	r := w.subscribe(billing, peer)
	_, err = billing.Publish(w.ctx, &provider.Outgoing{Channel: peers, Message: provider.Message{Address: peer.Address.String(), Body: []byte("work")}})
	check(t, err)
	r.expect("work")
	_, err = shipping.Subscribe(w.ctx, peer, nil)
	wantError(t, err, "no permission")

	// Old letters that it cannot read do not keep a group from listing its own.
	_, err = w.js.Publish(w.ctx, "_EVGEN.ORDERS.dead.0f", nil)
	check(t, err)
	_, err = list(billing, "billing")
	check(t, errors.Join(err, w.p.DeleteDeadLetter(w.ctx, w.orders, w.letter("0f", ""))))

	tool := w.dial(as("evgen"), noCreate)
	all, err := list(tool, "")
	check(t, err)
	equal(t, "the operator's letters", len(all), 2)
	check(t, errors.Join(tool.Replay(w.ctx, w.orders, all[0]), tool.DeleteDeadLetter(w.ctx, w.orders, all[0])))
}

// A user with rights by service reads from any replica. The test stands in for one that is behind.
func TestLaggingReplicaHidesNoLetter(t *testing.T) {
	w := newWorld(t, users(service(t, "billing", billingConsumer)))
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter("0a", "dead")))
	config := w.stream("ORDERS_EVGEN").CachedInfo().Config
	allowDirect := func(allow bool) {
		config.AllowDirect = allow
		if _, err := w.js.UpdateStream(w.ctx, config); err != nil {
			t.Error(err)
		}
	}
	allowDirect(false)
	_, err := w.nc.Subscribe("$JS.API.DIRECT.GET.ORDERS_EVGEN.>", func(get *nats.Msg) {
		_ = get.Sub.Unsubscribe()
		allowDirect(true)
		_ = get.RespondMsg(&nats.Msg{Header: nats.Header{"Status": {"404"}}})
	})
	check(t, err)
	check(t, w.nc.Flush())

	w.p = w.dial(as("billing"), noCreate)
	equal(t, "letters", len(w.letters()), 1)
}

func TestLetterCannotBorrowFromAnotherGroup(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/format1-by-group.json")
	theirs, err := w.stream("ORDERS_EVGEN").GetMsg(w.ctx, 2)
	check(t, err)
	own := w.letter("0c", "")
	whole, err := own.MarshalBinary()
	check(t, err)
	for want, m := range map[string]*nats.Msg{
		"part of the letter is gone": {Header: nats.Header{"Evgen-Part": {"1"}}, Data: theirs.Data},
		"stored under another":       {Data: whole},
	} {
		m.Subject = "_EVGEN.ORDERS.dead.shipping_000000000000.0c"
		_, err := w.js.PublishMsg(w.ctx, m)
		check(t, err)
		_, err = collect(w.p.DeadLetters(w.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{w.orders}}))
		wantError(t, err, want)
	}
}

// These are the rights that the docs of the first release listed.
func TestFirstReleasesPermissionsSuffice(t *testing.T) {
	publish := strings.Fields(`orders.* $JS.API.STREAM.NAMES $JS.API.STREAM.MSG.GET.ORDERS $JS.ACK.>
		$JS.API.STREAM.MSG.*.ORDERS_EVGEN _EVGEN.ORDERS.> _EVGEN._BELL.* $JS.API.STREAM.UPDATE.ORDERS`)
	for _, pattern := range strings.Fields(`STREAM.INFO.% STREAM.CREATE.% CONSUMER.INFO.%.* CONSUMER.MSG.NEXT.%.* CONSUMER.CREATE.%.> CONSUMER.DELETE.%.*`) {
		publish = append(publish, "$JS.API."+strings.Replace(pattern, "%", "ORDERS", 1), "$JS.API."+strings.Replace(pattern, "%", "ORDERS_EVGEN", 1))
	}
	w := newWorld(t, users(&server.User{Username: "app", Password: "secret", Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>", "_EVGEN._BELL.*"}},
	}}))
	w.p = w.dial(as("app"))
	w.publish("1")
	r := w.subscribe(w.p, w.group(ordered))
	r.expect("1")
	l := w.letter("0a", "2")
	check(t, errors.Join(w.p.PutDeadLetter(w.ctx, w.orders, l), w.p.Replay(w.ctx, w.orders, w.letters()[0]), w.p.DeleteDeadLetter(w.ctx, w.orders, l)))
	r.expect("2")
	equal(t, "history", w.history(w.orders), []string{"1"})
}

func denied(publish, subscribe []string) natstest.Option {
	return users(&server.User{Username: "app", Password: "secret", Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Deny: publish}, Subscribe: &server.SubjectPermission{Deny: subscribe},
	}})
}

func TestForbiddenCallsNameThePermission(t *testing.T) {
	w := newWorld(t, denied([]string{"$JS.>", "orders.us", "pings.us"}, []string{"pings"}))
	w.provision(w.orders)
	p := w.dial(as("app"))
	pings := &provider.Channel{Name: "pings", Address: "pings.{region}", Transient: true}
	for _, c := range []*provider.Channel{w.orders, pings} {
		var batch []provider.Outgoing
		for i, region := range []string{"us", "eu", "us"} {
			batch = append(batch, provider.Outgoing{Channel: c, DedupID: fmt.Sprint(i), Message: provider.Message{Address: c.Name + "." + region}})
		}
		results := p.PublishBatch(w.ctx, batch)
		check(t, results[1].Err)
		for _, r := range slices.Delete(results, 1, 2) {
			wantError(t, r.Err, `no permission to publish to "`+c.Name+`.us"`)
			equal(t, "outcome unknown", errors.Is(r.Err, provider.ErrOutcomeUnknown), false)
		}
	}
	_, err := p.Subscribe(w.ctx, w.group(transient), nil)
	wantError(t, err, `no permission to subscribe to "pings"`)
	wantError(t, p.PutDeadLetter(w.ctx, pings, w.letter("0a", "")), `"$JS.API.STREAM.INFO._SHARED_EVGEN"`)
	_, err = collect(p.DeadLetters(w.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{pings}}))
	wantError(t, err, "no permission")
}

func TestForbiddenInbox(t *testing.T) {
	w := newWorld(t, denied(nil, []string{"_INBOX.>"}))
	w.provision(w.orders)
	p := w.dial(as("app"))
	_, _, inbox := p.Inbox(w.ctx, nil)
	_, provision := p.Provision(w.ctx, topology(w.orders))
	_, publish := p.Publish(w.ctx, w.message("1"))
	for _, err := range []error{inbox, provision, publish} {
		wantError(t, err, `no permission to subscribe to "_INBOX.app.`)
	}
}

func TestConsumerReportsAMissingPermission(t *testing.T) {
	for subject, part := range map[string]string{
		"$JS.API.CONSUMER.MSG.NEXT.ORDERS.": "consumer", "$JS.ACK.": "consumer", "_EVGEN.ORDERS.lease.": "lease",
	} {
		t.Run(subject, func(t *testing.T) {
			w := newWorld(t, denied([]string{subject + ">"}, nil))
			w.publish("1")
			h := w.health()
			w.subscribe(w.dial(as("app")), w.group(ordered, h.watch))
			h.awaitFailing(part, `no permission to publish to "`+subject)
		})
	}
}
