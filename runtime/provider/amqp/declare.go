package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

func (c *client) Provision(ctx context.Context, t provider.Topology) (drift []provider.Drift, err error) {
	err = c.apart(ctx, "provisioning", func(a *admin) error {
		for _, ch := range t.Channels {
			if err := errors.Join(c.checkVHost(a, ch), a.channel(ch)); err != nil {
				return fmt.Errorf("channel %s: %w", ch.Name, err)
			}
		}
		for _, s := range t.Groups {
			// A queue channel has its queue already, and other queues come with their consumers.
			if s.Group == "" || isQueue(s.Channel) || s.Channel.Transient {
				continue
			}
			if err := a.source(s, groupQueue(s.Channel, s.Address.String(), s.Group)); err != nil && !errors.Is(err, provider.ErrUnsupported) {
				return fmt.Errorf("channel %s, group %s: %w", s.Channel.Name, s.Group, err)
			}
		}
		drift = a.drift
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("amqp: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ch := range t.Channels {
		if !slices.Contains(c.channels, ch) {
			c.channels = append(c.channels, ch)
		}
	}
	return drift, nil
}

// checkVHost lets the URL overrule a binding, but not the default do so unnoticed.
func (c *client) checkVHost(a *admin, ch *provider.Channel) error {
	want := cmp.Or(amqpbinding.Of(ch).Exchange.VHost, amqpbinding.Of(ch).Queue.VHost, "/")
	if want == "/" || want == c.vhost {
		return nil
	}
	if c.vhost == "" {
		return fmt.Errorf("its binding names the virtual host %q: give that as the path of the server's URL", want)
	}
	a.note(provider.Drift{Resource: "channel " + ch.Name, Setting: "vhost", Want: want, Have: c.vhost})
	return nil
}

// admin declares things. A refusal closes an AMQP channel, so it opens new ones as needed.
type admin struct {
	conn     connection
	noCreate bool
	ch       *amqp091.Channel
	drift    []provider.Drift
}

func (c *client) administer(conn connection, f func(*admin) error) error {
	a := &admin{conn: conn, noCreate: c.config.NoCreate}
	err := f(a)
	if a.ch != nil {
		_ = a.ch.Close() // fails only with the connection
	}
	return err
}

func (a *admin) do(f func(*amqp091.Channel) error) (err error) {
	if a.ch == nil {
		if a.ch, err = a.conn.amqp.Channel(); err != nil {
			return err
		}
	}
	if err = f(a.ch); err != nil && a.ch.IsClosed() {
		a.ch = nil
	}
	return err
}

func (a *admin) note(d provider.Drift) {
	if !slices.Contains(a.drift, d) {
		a.drift = append(a.drift, d)
	}
}

// channel declares what a publisher of c needs.
func (a *admin) channel(c *provider.Channel) error {
	s := provider.Subscription{Channel: c, Address: c.Template()}
	if isQueue(c) && c.Address != "" && len(s.Address.Params()) == 0 && !amqpbinding.Of(c).Queue.Exclusive {
		return a.source(s, groupQueue(c, c.Address, ""))
	}
	_, err := a.exchange(c)
	return err
}

// source declares q and binds it to the subscription's address.
func (a *admin) source(s provider.Subscription, q queue) error {
	exchange := exchangeOf(s.Channel)
	if exchange == "" {
		return a.queue(q)
	}
	kind, err := a.exchange(s.Channel)
	if err != nil {
		return err
	}
	keys, err := bindingKeys(kind, s.Address)
	if err == nil {
		err = checkNames("the address", keys...)
	}
	if err == nil {
		err = a.queue(q)
	}
	for _, key := range keys {
		if err != nil {
			break
		}
		err = a.do(func(ch *amqp091.Channel) error { return ch.QueueBind(q.name, key, exchange, false, nil) })
		if a.noCreate && q.lasting() && refused(err, amqp091.AccessRefused) {
			err = nil // whoever made the queue has bound it
		}
	}
	return err
}

// builtIn gives the types of the exchanges that every broker has and nobody may declare.
var builtIn = map[string]string{
	"": "direct", "amq.direct": "direct", "amq.topic": "topic", "amq.fanout": "fanout", "amq.headers": "headers", "amq.match": "headers",
}

// exchange declares the channel's exchange, and returns the type that it really has.
func (a *admin) exchange(c *provider.Channel) (string, error) {
	name, b := exchangeOf(c), amqpbinding.Of(c).Exchange
	if kind, ok := builtIn[name]; ok {
		return kind, nil
	}
	if err := checkNames("the exchange's name", name); err != nil {
		return "", err
	}
	kind := cmp.Or(b.Type, amqp091.ExchangeTopic)
	settings := map[string]string{"type": kind, "durable": strconv.FormatBool(!b.Transient), "auto_delete": strconv.FormatBool(b.AutoDelete)}
	err := a.ensure("exchange "+name, !a.noCreate, settings,
		func(ch *amqp091.Channel) error {
			return ch.ExchangeDeclarePassive(name, kind, false, false, false, false, nil)
		},
		func(ch *amqp091.Channel) error {
			return ch.ExchangeDeclare(name, settings["type"], settings["durable"] == "true", settings["auto_delete"] == "true", false, false, nil)
		})
	if b.Type == "" {
		a.drift = slices.DeleteFunc(a.drift, func(d provider.Drift) bool { return d.Resource == "exchange "+name && d.Setting == "type" })
	}
	return settings["type"], err
}

func (a *admin) queue(q queue) error {
	if err := checkNames("the queue's name", q.name); err != nil {
		return err
	}
	settings := map[string]string{"durable": strconv.FormatBool(q.durable), "auto_delete": strconv.FormatBool(q.autoDelete)}
	return a.ensure("queue "+q.name, !a.noCreate || !q.lasting(), settings,
		func(ch *amqp091.Channel) error {
			_, err := ch.QueueDeclarePassive(q.name, false, false, false, false, nil)
			return err
		},
		func(ch *amqp091.Channel) error {
			_, err := ch.QueueDeclare(q.name, settings["durable"] == "true", settings["auto_delete"] == "true", q.exclusive, false, q.args)
			return err
		})
}

// inequivalent reads RabbitMQ's refusal to declare something that exists with
// other settings. AMQP has no other way to learn them.
var inequivalent = regexp.MustCompile(`inequivalent arg '([^']+)'.*: received (?:the value )?'?([^' ]*).* but current is (?:the value )?'?([^' ]*)`)

// ensure makes a resource exist. A refusal names one difference, so it notes
// that, takes the real value into settings, and asks again.
func (a *admin) ensure(resource string, create bool, settings map[string]string, find, declare func(*amqp091.Channel) error) error {
	if !create {
		if err := a.do(find); refused(err, amqp091.NotFound) {
			return fmt.Errorf("%s does not exist, and %w", resource, provider.ErrNoCreate)
		} else if err != nil {
			return err
		}
	}
	for {
		err := a.do(declare)
		reason, differs := refusal(err, amqp091.PreconditionFailed)
		if m := inequivalent.FindStringSubmatch(reason); m != nil {
			setting, want, have := m[1], m[2], m[3]
			a.note(provider.Drift{Resource: resource, Setting: setting, Want: want, Have: have})
			if old, ok := settings[setting]; ok && old != have {
				settings[setting] = have
				continue
			}
		}
		// A user who may not declare it may still use it.
		if (differs || refused(err, amqp091.AccessRefused)) && a.do(find) == nil {
			return nil
		}
		return err
	}
}

// inspect returns a queue's counts of ready messages and of consumers.
func (a *admin) inspect(name string) (q amqp091.Queue, err error) {
	err = a.do(func(ch *amqp091.Channel) (err error) {
		q, err = ch.QueueDeclarePassive(name, false, false, false, false, nil)
		return err
	})
	return q, err
}

// lock takes the lock on the named queue for as long as the connection lives,
// and reports whether it was free. The lock is an exclusive queue.
func (a *admin) lock(name string) (bool, error) {
	err := a.queue(privateQueue(ownName("lock", "queue", name)))
	if refused(err, amqp091.ResourceLocked) {
		return false, nil
	}
	return err == nil, err
}
