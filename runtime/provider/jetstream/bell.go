package jetstream

import "github.com/nats-io/nats.go"

// A bell announces a change, outside all streams. It only saves the wait for the
// next poll, so its errors do not matter.
func bellSubject(topic string) string { return "_EVGEN._BELL." + digest(topic) }

func (p *Provider) ringBell(topic string) { _ = p.nc.Publish(bellSubject(topic), nil) }

func (p *Provider) listenForBell(topic string) (rung <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	sub, _ := p.nc.Subscribe(bellSubject(topic), func(*nats.Msg) { signal(c) })
	return c, func() { _ = sub.Unsubscribe() }
}
