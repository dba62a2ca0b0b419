package providertest

import (
	"context"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// reader is a consumer on a connection of its own, which a test steps through.
type reader struct {
	f         *fixture
	p         *connection
	consumer  provider.Consumer
	delivered journal[provider.Delivery]
	taken     int
	// close ends the consumer alone.
	close func()
}

// subscription asks for all of c. It leaves out the group where there are none.
func (f *fixture) subscription(c *provider.Channel, group string) provider.Subscription {
	s := provider.Subscription{Channel: c, Address: c.Template(), AckWait: 30 * time.Second, MaxPending: 64}
	if group != "" && f.caps.Groups {
		s.Group = c.Name + " " + group
	}
	return s
}

func (f *fixture) subscribe(s provider.Subscription) *reader {
	f.Helper()
	return f.watch(s, func(provider.Delivery) {})
}

// watch is subscribe, with each delivery shown to seen as it arrives.
func (f *fixture) watch(s provider.Subscription, seen func(provider.Delivery)) *reader {
	f.Helper()
	r := &reader{f: f, p: f.connect()}
	f.provision(r.p, s.Channel)
	setup, cancel := context.WithCancel(f.ctx)
	defer cancel() // which must not end the subscription
	var err error
	r.consumer, err = r.p.Subscribe(setup, s, func(d provider.Delivery) {
		if address := d.Message().Address; address != "" {
			if _, ok := s.Address.Match(nil, address); !ok {
				go d.Ack()
				return
			}
		}
		seen(d)
		r.delivered.add(d)
	})
	f.must(err)
	r.close = f.closer("consumer", r.consumer.Close)
	return r
}

// quit ends the instance as a bus does.
func (r *reader) quit() {
	r.close()
	r.p.close()
}

// poll returns the next delivery that is still held, or nil.
func (r *reader) poll() provider.Delivery {
	for _, d := range r.delivered.all()[r.taken:] {
		r.taken++
		if d.Lease().Err() == nil {
			return d
		}
	}
	return nil
}

// next waits for a delivery and leaves it unacked.
func (r *reader) next() (d provider.Delivery) {
	r.f.Helper()
	r.f.eventually("a delivery", func() bool {
		d = r.poll()
		return d != nil
	})
	return d
}

// take acks the next n deliveries and returns their bodies.
func (r *reader) take(n int) []string {
	r.f.Helper()
	var bodies []string
	for range n {
		d := r.next()
		bodies = append(bodies, body(d))
		d.Ack()
	}
	return bodies
}

// expect acks the next deliveries, which must be these, in this order.
func (r *reader) expect(bodies ...string) {
	r.f.Helper()
	for i, want := range bodies {
		if got := r.take(1)[0]; got != want {
			r.f.Fatalf("got %.40q where %.40q was due, after %.40q", got, want, bodies[:i])
		}
	}
}

// expectSet is expect in any order.
func (r *reader) expectSet(bodies ...string) {
	r.f.Helper()
	r.f.equal("deliveries, sorted", sorted(r.take(len(bodies))), sorted(bodies))
}

// expectNothing fails if a delivery arrives soon.
func (r *reader) expectNothing() {
	r.f.Helper()
	time.Sleep(glance)
	if d := r.poll(); d != nil {
		r.f.Fatalf("got %.40q, and nothing was due", body(d))
	}
}

// gather acks what the readers get until each body has come, and returns the
// number of deliveries.
func (f *fixture) gather(bodies []string, readers ...*reader) (deliveries int) {
	f.Helper()
	missing := slices.Clone(bodies)
	defer func() {
		if len(missing) > 0 {
			f.Logf("never delivered: %.40q", missing)
		}
	}()
	f.eventually("every message", func() bool {
		for _, r := range readers {
			for d := r.poll(); d != nil; d = r.poll() {
				deliveries++
				missing = slices.DeleteFunc(missing, func(b string) bool { return b == body(d) })
				d.Ack()
			}
		}
		return len(missing) == 0
	})
	return deliveries
}

func body(d provider.Delivery) string { return string(d.Message().Body) }

func sorted(s []string) []string { return slices.Sorted(slices.Values(s)) }
