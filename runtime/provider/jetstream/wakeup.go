package jetstream

import "github.com/nats-io/nats.go"

// A wakeup announces a change, outside all streams. It carries no data and only
// saves the wait for the next poll, so its errors do not matter.
func wakeupSubject(topic string) string { return "_EVGEN._BELL." + digest(topic) }

func (p *Provider) sendWakeup(topic string) { _ = p.nc.Publish(wakeupSubject(topic), nil) }

func (p *Provider) listenForWakeups(topic string) (wakeups <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	sub, _ := p.nc.Subscribe(wakeupSubject(topic), func(*nats.Msg) { signal(c) })
	return c, func() { _ = sub.Unsubscribe() }
}
