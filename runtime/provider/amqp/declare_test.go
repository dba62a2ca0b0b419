package amqp_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

func TestExchangeTypes(t *testing.T) {
	for kind, want := range map[string][]string{
		"topic": {"orders.eu", "orders.us"}, "direct": {"orders.eu", "orders.us"},
		"fanout": {"orders.eu", "other", "orders.us"}, "headers": {"orders.eu", "other", "orders.us"},
	} {
		t.Run(kind, func(t *testing.T) {
			p, other := both(t)
			c := onExchange(kind, "orders.{region}")
			c.Params = []provider.Param{{Name: "region", Enum: []string{"eu", "us"}}}
			r := p.Read(rig.Group(c, "g"))
			// The broker refuses this unless the exchange is as the binding says.
			rig.Must(t, other.ExchangeDeclare(amqpbinding.Of(c).Exchange.Name, kind, true, false, false, false, nil))
			for _, key := range []string{"orders.eu", "other", "orders.us"} {
				other.send(amqpbinding.Of(c).Exchange.Name, key, key)
			}
			r.Expect(want...)
		})
	}
}

func TestDirectExchangeNeedsEveryValue(t *testing.T) {
	p, _ := both(t)
	_, err := p.TryRead(rig.Group(onExchange("direct", "orders.{region}"), "g"))
	if !errors.Is(err, provider.ErrUnsupported) || !strings.Contains(err.Error(), "region") {
		t.Errorf("got %v", err)
	}
}

func TestQueueFromTheBinding(t *testing.T) {
	p, other := both(t)
	c := onQueue()
	provider.Rebind(&c.Bindings, func(b *amqpbinding.Channel) { b.Queue.Name = rig.Name() })
	p.Send(c, "before any consumer")
	_, err := other.QueueDeclare(amqpbinding.Of(c).Queue.Name, true, false, false, false, nil)
	rig.Must(t, err)
	if d := other.get(amqpbinding.Of(c).Queue.Name); string(d.Body) != "before any consumer" || d.Exchange != "" {
		t.Errorf("got %+v", d)
	}
	onlooker := rig.Group(c, "trigger")
	onlooker.Alongside = true
	if _, err := p.TryRead(onlooker); !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("a group that wants copies got %v", err)
	}
	r := p.Read(rig.Group(c, "g"))
	other.send("", amqpbinding.Of(c).Queue.Name, "a")
	if m := r.Next().Message(); m.Address != c.Address {
		t.Errorf("the message came at %q", m.Address)
	}
	for _, group := range []string{"second", ""} {
		if _, err := p.TryRead(rig.Group(c, group)); !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("group %q would take the first one's messages: got %v", group, err)
		}
	}
}

func TestObserverTakesNothingFromAPassingQueue(t *testing.T) {
	p, _ := both(t)
	c := onQueue()
	provider.Rebind(&c.Bindings, func(b *amqpbinding.Channel) { b.Queue.Transient = true })
	if _, err := p.TryRead(rig.Group(c, "")); !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestExistingExchangeIsUsedAsItIs(t *testing.T) {
	p, other := both(t)
	c := onExchange("topic", "a")
	name := amqpbinding.Of(c).Exchange.Name
	rig.Must(t, other.ExchangeDeclare(name, "fanout", false, false, false, false, nil))
	queue := other.listen(name, "")
	drift, err := p.Provision(c)
	rig.Must(t, err)
	want := []provider.Drift{
		{Resource: "exchange " + name, Setting: "type", Want: "topic", Have: "fanout"},
		{Resource: "exchange " + name, Setting: "durable", Want: "true", Have: "false"},
	}
	if !slices.Equal(drift, want) {
		t.Errorf("got %+v, want %+v", drift, want)
	}
	p.Send(c, "kept its bindings")
	other.get(queue)
}

func TestCreationTurnedOff(t *testing.T) {
	p, other := both(t)
	guest := rig.Connect(t, broker(t), func(c *provider.Config) { c.NoCreate = true })
	c := onExchange("topic", "a")
	s := rig.Group(c, "g")
	if _, err := guest.Provision(c); err == nil || !strings.Contains(err.Error(), "creation is turned off") {
		t.Errorf("a missing exchange: got %v", err)
	}
	rig.Must(t, other.ExchangeDeclare(amqpbinding.Of(c).Exchange.Name, amqp091.ExchangeTopic, true, false, false, false, nil))
	if _, err := guest.TryRead(s); err == nil || !strings.Contains(err.Error(), "creation is turned off") {
		t.Errorf("a missing queue: got %v", err)
	}
	_, err := p.Provision(c, s)
	rig.Must(t, err)
	guest.Send(c, "a")
	guest.Read(s).Expect("a")
}

func TestCredentialsAndVirtualHost(t *testing.T) {
	t.Parallel()
	as := func(password string) func(*provider.Config) {
		return func(c *provider.Config) { c.Credentials = provider.Credentials{User: "ada", Password: password} }
	}
	shop := broker(t) + "/shop"
	if _, err := rig.Dial(t, shop, as("wrong-secret")); err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), "wrong-secret") {
		t.Errorf("a wrong password: got %v", err)
	}
	if _, err := rig.Dial(t, shop); err == nil || !strings.Contains(err.Error(), "vhost") {
		t.Errorf("a user with no access: got %v", err)
	}
	c := onExchange("topic", rig.Name())
	c.Bindings = provider.Bindings{amqpbinding.Channel{Exchange: amqpbinding.Exchange{Name: "shop", VHost: "shop"}}}
	if _, err := rig.Connect(t, broker(t)).Provision(c); err == nil || !strings.Contains(err.Error(), `"shop"`) {
		t.Errorf("the binding's virtual host is not the URL's: got %v", err)
	}

	// These permissions were documented for the first release, and still do.
	p := rig.Connect(t, shop, as("secret"))
	s := rig.Group(c, "g")
	_, err := p.Provision(c, s)
	rig.Must(t, err)
	p.Send(c, "a")
	r := p.Read(s)
	r.Next().(provider.Retrier).Retry(time.Millisecond, 1)
	r.Expect("a")
	p.StoreLetters(s, "letter")
	p.ExpectLetters(c, "letter")
}

func TestVersion1IsRefused(t *testing.T) {
	_, err := rig.Dial(t, broker(t), func(c *provider.Config) { c.Server.ProtocolVersion = "1.0.0" })
	if !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func onTransientQueue() *provider.Channel {
	c := onQueue()
	provider.Rebind(&c.Bindings, func(b *amqpbinding.Channel) { b.Queue.Transient = true })
	return c
}

func TestQueueThatIsNotDurable(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		c := onTransientQueue()
		drift, err := p.Provision(c)
		rig.Must(t, err)
		var want []provider.Drift
		if url != broker(t) { // RabbitMQ 4 is set to deny such a queue
			want = []provider.Drift{{Resource: "queue " + c.Address, Setting: "durable", Want: "false", Have: "true"}}
		}
		if !slices.Equal(drift, want) {
			t.Errorf("got %+v, want %+v", drift, want)
		}
		rig.Connect(t, url).Send(c, "a")
		rig.Connect(t, url).Read(rig.Group(c, "g")).Expect("a")
	})
}
