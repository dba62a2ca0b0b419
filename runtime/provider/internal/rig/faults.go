package rig

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Faults checks a provider against dying instances and networks, at the broker with the URL.
func Faults(t *testing.T, broker string) { FaultsExcept(t, broker) }

// FaultsExcept is [Faults] without the named checks.
func FaultsExcept(t *testing.T, broker string, skipped ...string) {
	for name, test := range map[string]func(*testing.T, string, *provider.Channel){
		"OwnersDie": ownersDie, "OwnerFallsSilent": ownerFallsSilent, "BrokerFallsSilent": brokerFallsSilent,
		"CloseKeepsAcks": closeKeepsAcks, "TLS": overTLS, "NextHost": nextHost,
	} {
		if slices.Contains(skipped, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, broker, &provider.Channel{Name: "c", Address: Name()})
		})
	}
}

func ownersDie(t *testing.T, broker string, c *provider.Channel) {
	s := Group(c, "g")
	s.Ordered = true
	s.MaxPending = 8
	proxy := NewProxy(t, broker)
	owner := Connect(t, proxy.URL).Read(s)
	Connect(t, broker).Send(c, Numbers(0, 30)...)
	for range 3 {
		held := owner.Next()
		if got := string(held.Message().Body); got != "0" {
			t.Fatalf("an owner began at %s, and 0 was never acked", got)
		}
		next := NewProxy(t, broker)
		standby := Connect(t, next.URL).Read(s)
		if held.Lease().Err() != nil {
			t.Fatal("a newcomer displaced the owner")
		}
		proxy.Kill()
		<-held.Lease().Done()
		proxy = next
		owner = standby
	}
	owner.Expect(Numbers(0, 30)...)
}

func ownerFallsSilent(t *testing.T, broker string, c *provider.Channel) {
	s := Group(c, "g")
	s.Ordered = true
	s.AckWait = 3 * time.Second
	proxy := NewProxy(t, broker)
	owner := Connect(t, proxy.URL).Read(s)
	defer proxy.Kill()
	p := Connect(t, broker)
	p.Send(c, "0", "1")
	held := owner.Next()
	standby := p.Read(s)
	proxy.Freeze()
	standby.Expect("0", "1")
	Eventually(t, "the end of the silent owner's lease", func() bool { return held.Lease().Err() != nil })
}

func brokerFallsSilent(t *testing.T, broker string, c *provider.Channel) {
	proxy := NewProxy(t, broker)
	p := Connect(t, proxy.URL)
	defer proxy.Kill()
	Connect(t, broker).Read(Group(c, "g"))
	p.Send(c, "while it answers")
	proxy.Freeze()
	publish := func(body string) error {
		ctx, cancel := context.WithTimeout(Context(t), 200*time.Millisecond)
		defer cancel()
		_, err := p.Publish(ctx, Message(c, body))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the deadline", err)
		}
		return err
	}
	Eventually(t, "a publish of unknown outcome", func() bool { return errors.Is(publish("sent"), provider.ErrOutcomeUnknown) })
	// More than the socket's buffers take.
	for range 3 {
		_ = publish(strings.Repeat("x", 8<<20))
	}
}

func closeKeepsAcks(t *testing.T, broker string, c *provider.Channel) {
	s := Group(c, "g")
	s.MaxPending = 1000
	p := Connect(t, broker)
	r := p.Read(s)
	p.Send(c, Numbers(0, s.MaxPending)...)
	var held []provider.Delivery
	for range s.MaxPending {
		held = append(held, r.Next())
	}
	for i := range held {
		held[len(held)-1-i].Ack()
	}
	r.Close()
	r = p.Read(s)
	p.Send(c, "next")
	r.Expect("next")
}

func overTLS(t *testing.T, broker string, c *provider.Channel) {
	proxy, trust := NewTLSProxy(t, broker)
	if _, err := Dial(t, proxy.URL); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Fatalf("a certificate that nobody vouches for: got %v", err)
	}
	p := Connect(t, proxy.URL, func(c *provider.Config) { c.TLS = trust })
	r := p.Read(Group(c, "g"))
	p.Send(c, "secret")
	r.Expect("secret")
}

func nextHost(t *testing.T, broker string, c *provider.Channel) {
	dead := NewProxy(t, broker)
	dead.Kill()
	p := Connect(t, broker, func(c *provider.Config) { c.Hosts = append([]string{dead.listener.Addr().String()}, c.Hosts...) })
	r := p.Read(Group(c, "g"))
	p.Send(c, "a")
	r.Expect("a")
}
