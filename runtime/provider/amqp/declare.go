package amqp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

// admin declares and inspects things. A refusal closes an AMQP channel, so it opens new ones as needed.
type admin struct {
	// ctx ends when it may make no further request.
	ctx    context.Context
	client *client
	conn   connection
	ch     *amqp091.Channel
	drift  []provider.Drift
	// exclusive, if it is not nil, collects the names of the exclusive queues that it declares.
	exclusive map[string]bool
}

func (c *client) administer(conn connection, f func(*admin) error) error {
	a := &admin{ctx: conn.Context(), client: c, conn: conn}
	return a.run(f)
}

// run calls f, and then closes the admin's channel.
func (a *admin) run(f func(*admin) error) error {
	defer a.close()
	return f(a)
}

func (a *admin) close() {
	if a.ch != nil {
		_ = a.ch.Close() // fails only with the connection
	}
}

func (a *admin) noCreate() bool { return a.client.config.NoCreate }

func (a *admin) do(f func(*amqp091.Channel) error) error {
	if a.ctx.Err() != nil {
		return amqp091.ErrClosed
	}
	if a.ch == nil {
		ch, err := a.conn.amqp.Channel()
		if err != nil {
			return err
		}
		a.ch = ch
	}
	err := f(a.ch)
	if err != nil && a.ch.IsClosed() {
		a.ch = nil
	}
	return err
}

func (a *admin) addDrift(found ...provider.Drift) {
	for _, d := range found {
		if !slices.Contains(a.drift, d) {
			a.drift = append(a.drift, d)
		}
	}
}

// inspect returns a queue's counts of ready messages and of consumers.
// A quorum queue that is busy or has no leader answers with two zeros.
func (a *admin) inspect(name string) (amqp091.Queue, error) {
	var q amqp091.Queue
	err := a.do(func(ch *amqp091.Channel) (err error) {
		q, err = ch.QueueDeclarePassive(name, false, false, false, false, nil)
		return err
	})
	return q, err
}

func (a *admin) noteExclusive(name string) {
	if a.exclusive != nil {
		a.exclusive[name] = true
	}
}

// declareDurable declares a queue as it is given, and fails if one exists with other settings.
func (a *admin) declareDurable(name string, args amqp091.Table) error {
	return a.do(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, args)
		return err
	})
}

func (a *admin) deleteQueue(name string) error {
	return a.do(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}

func (a *admin) findExchange(name string) error {
	return a.do(func(ch *amqp091.Channel) error {
		return ch.ExchangeDeclarePassive(name, amqp091.ExchangeFanout, false, false, false, false, nil)
	})
}

func (a *admin) bind(queue, key, exchange string) error {
	return a.do(func(ch *amqp091.Channel) error { return ch.QueueBind(queue, key, exchange, false, nil) })
}

// builtIn gives the types of the exchanges that every broker has and nobody may declare.
var builtIn = map[string]string{
	"": "direct", "amq.direct": "direct", "amq.topic": "topic", "amq.fanout": "fanout", "amq.headers": "headers", "amq.match": "headers",
}

// declareExchange declares the channel's exchange, and returns the type that it really has.
func (a *admin) declareExchange(c *provider.Channel) (string, error) {
	name := exchangeOf(c)
	if kind, ok := builtIn[name]; ok {
		return kind, nil
	}
	if err := checkNames("the exchange's name", name); err != nil {
		return "", err
	}
	b := amqpbinding.Of(c).Exchange
	settings := map[string]string{
		"type":        cmp.Or(b.Type, amqp091.ExchangeTopic),
		"durable":     strconv.FormatBool(!b.Transient),
		"auto_delete": strconv.FormatBool(b.AutoDelete),
	}
	drift, err := resource{
		name:     "exchange " + name,
		create:   !a.noCreate() || isPeerChannel(c),
		settings: settings,
		find:     func() error { return a.findExchange(name) },
		declare: func() error {
			return a.do(func(ch *amqp091.Channel) error {
				return ch.ExchangeDeclare(name, settings["type"], settings["durable"] == "true", settings["auto_delete"] == "true", false, false, nil)
			})
		},
	}.ensure()
	if b.Type == "" {
		drift = slices.DeleteFunc(drift, func(d provider.Drift) bool { return d.Setting == "type" })
	}
	a.addDrift(drift...)
	return settings["type"], err
}

func (a *admin) declareQueue(q queue) error {
	if err := checkNames("the queue's name", q.name); err != nil {
		return err
	}
	create := !a.noCreate() || !q.lasting()
	if !q.durable && !q.exclusive {
		denied, err := a.transientDenied(q)
		if err != nil {
			return err
		}
		if denied {
			q.durable = true
			a.addDrift(provider.Drift{Resource: "queue " + q.name, Setting: "durable", Want: "false", Have: "true"})
		}
	}
	settings := map[string]string{"durable": strconv.FormatBool(q.durable), "auto_delete": strconv.FormatBool(q.autoDelete)}
	if q.singleActive {
		settings[singleActiveArg] = "true"
	}
	drift, err := resource{
		name:     "queue " + q.name,
		create:   create,
		settings: settings,
		find: func() error {
			_, err := a.inspect(q.name)
			return err
		},
		declare: func() error {
			return a.do(func(ch *amqp091.Channel) error {
				args := maps.Clone(q.args)
				if settings[singleActiveArg] == "true" {
					args[singleActiveArg] = true
				}
				_, err := ch.QueueDeclare(q.name, settings["durable"] == "true", settings["auto_delete"] == "true", q.exclusive, false, args)
				if err == nil && q.exclusive {
					a.noteExclusive(q.name)
				}
				return err
			})
		},
	}.ensure()
	if q.singleActive {
		// An older queue lacks it. The locks keep that one to one consumer.
		drift = slices.DeleteFunc(drift, func(d provider.Drift) bool { return d.Setting == singleActiveArg })
	}
	a.addDrift(drift...)
	return err
}

// transientDenied reports whether the broker denies shared queues that are not durable, as RabbitMQ
// does by default from 4.3 on. It answers so by closing the connection, so q is tried on a spare one.
func (a *admin) transientDenied(q queue) (bool, error) {
	c := a.client
	if c.transientDenied.Load() {
		return true, nil
	}
	ctx := a.ctx
	spare, err := c.connect(ctx, "declaring "+q.name, 0)
	if err != nil {
		return false, err
	}
	defer spare.close(ctx)
	err = spare.Within(ctx, func() error {
		ch, err := spare.amqp.Channel()
		if err != nil {
			return err
		}
		_, err = ch.QueueDeclare(q.name, false, q.autoDelete, false, false, q.args)
		return err
	})
	if reason, _ := refusal(err, amqp091.InternalError); strings.Contains(reason, "transient_nonexcl_queues") {
		c.transientDenied.Store(true)
		return true, nil
	}
	if channelRefusal(err) {
		return false, nil // the caller's own declaration meets it again
	}
	return false, err
}

// routeTo returns the exchange through which to publish straight to q: q's own, which it
// declares, or the default exchange where the broker has no such exchange and refuses to make it.
func (a *admin) routeTo(q queue) (string, error) {
	if q.exchange == "" {
		return "", nil
	}
	var err error
	if a.noCreate() && q.lasting() {
		err = a.findExchange(q.exchange)
	} else {
		err = a.declareOwnExchange(q)
	}
	switch {
	case err == nil:
		return q.exchange, nil
	case forbidden(err) && q.name == q.exchange:
		return q.exchange, nil // the user may still write to it
	case channelRefusal(err):
		return "", nil
	}
	return "", err
}

// declareOwnExchange declares q's exchange so that it is deleted with q.
func (a *admin) declareOwnExchange(q queue) error {
	err := a.do(func(ch *amqp091.Channel) error {
		return ch.ExchangeDeclare(q.exchange, amqp091.ExchangeFanout, !q.exclusive, true, false, false, nil)
	})
	if err != nil {
		return err
	}
	return a.bind(q.name, "", q.exchange)
}

// resource is a queue or an exchange that must exist.
type resource struct {
	name   string
	create bool
	// settings are read by declare. ensure changes them to those of the resource that exists.
	settings map[string]string
	// find is a passive declaration.
	find, declare func() error
}

// inequivalent reads RabbitMQ's refusal to declare something that exists with
// other settings. AMQP has no other way to learn them.
var inequivalent = regexp.MustCompile(`inequivalent arg '([^']+)'.*: received (?:the value )?'?([^' ]*).* but current is (?:the value )?'?([^' ]*)`)

// ensure makes the resource exist, and returns how it differs from the settings.
func (r resource) ensure() ([]provider.Drift, error) {
	if !r.create {
		err := r.exists()
		if notFound(err) {
			return nil, fmt.Errorf("%s does not exist, and %w", r.name, provider.ErrNoCreate)
		}
		if err != nil {
			return nil, err
		}
	}
	// A refusal names one difference, so take the real value and ask again.
	var drift []provider.Drift
	for {
		err := r.declare()
		reason, differs := refusal(err, amqp091.PreconditionFailed)
		if m := inequivalent.FindStringSubmatch(reason); m != nil {
			d := provider.Drift{Resource: r.name, Setting: m[1], Want: m[2], Have: m[3]}
			drift = append(drift, d)
			if asked, ok := r.settings[d.Setting]; ok && asked != d.Have {
				r.settings[d.Setting] = d.Have
				continue
			}
		}
		// A user who may not declare it may still use it.
		if (differs || forbidden(err)) && r.exists() == nil {
			return drift, nil
		}
		return drift, err
	}
}

// exists takes the resource to exist where the user may not ask, which RabbitMQ
// checks from 4.2.6 on. If it is missing, the publish or consume says so.
func (r resource) exists() error {
	if err := r.find(); !forbidden(err) {
		return err
	}
	return nil
}
