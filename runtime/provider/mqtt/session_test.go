package mqtt_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

func channel(b mqttbinding.Operation) *provider.Channel {
	return &provider.Channel{Name: "c", Address: rig.Name() + "/state", Bindings: provider.Bindings{b, mqttbinding.Channel{Retained: b.Retain}}}
}

func plainChannel() *provider.Channel { return channel(mqttbinding.Operation{}) }

func withBinding(b mqttbinding.Server) func(*provider.Config) {
	return func(c *provider.Config) { c.Server.Bindings = provider.Bindings{b} }
}

func TestEveryQoS(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		for _, qos := range []mqttbinding.QoS{mqttbinding.AtMostOnce, mqttbinding.AtLeastOnce, mqttbinding.ExactlyOnce} {
			c := channel(mqttbinding.Operation{QoS: qos})
			r := p.Read(rig.Group(c, "g"))
			p.Send(c, rig.Numbers(0, 100)...)
			r.Expect(rig.Numbers(0, 99)...)
			if volatile := r.Next().Message().Volatile; volatile != (qos == mqttbinding.AtMostOnce) {
				t.Errorf("Volatile is %t at QoS setting %d", volatile, qos)
			}
			r.Close()

			r = p.Read(rig.Group(c, "g"))
			p.Send(c, "end")
			if qos != mqttbinding.AtMostOnce {
				r.Expect("99")
			}
			r.Expect("end")
		}
	})
}

func TestRetain(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		kept, passing := channel(mqttbinding.Operation{Retain: true}), channel(mqttbinding.Operation{})
		p.Send(kept, "old", "current")
		p.Send(passing, "missed")
		onlyNew := rig.Group(kept, "new")
		onlyNew.Start.Policy = provider.StartNew
		late, fresh, plain := p.Read(rig.Group(kept, "late")), p.Read(onlyNew), p.Read(rig.Group(passing, "late"))
		p.Send(kept, "next")
		p.Send(passing, "next")
		late.Expect("current", "next")
		fresh.Expect("next")
		plain.Expect("next")
	})
}

func TestCleanSessionKeepsNoPlace(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		p, c := rig.Connect(t, url, withBinding(mqttbinding.Server{CleanSession: true})), channel(mqttbinding.Operation{})
		p.Read(rig.Group(c, "g")).Close()
		p.Send(c, "while away")
		r := p.Read(rig.Group(c, "g"))
		p.Send(c, "since")
		r.Expect("since")
	})
}

// A broker evicts a client whose id comes twice.
func TestOneClientIDServesManyConnections(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		named, c := withBinding(mqttbinding.Server{ClientID: "guest"}), channel(mqttbinding.Operation{})
		p, other := rig.Connect(t, url, named), rig.Connect(t, url, named)
		r := p.Read(rig.Group(c, "a"))
		p.Send(c, "0")
		held := r.Next()
		second := other.Read(rig.Group(c, "b"))
		other.Send(c, "1")
		second.Expect("1")
		r.Expect("1")
		rig.Must(t, held.Lease().Err())
	})
}

func TestWillIsSentForADeathAlone(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		c := channel(mqttbinding.Operation{})
		will := func(text string) func(*provider.Config) {
			return withBinding(mqttbinding.Server{Will: mqttbinding.Will{Topic: c.Address, Message: text}})
		}
		r := rig.Connect(t, url).Read(rig.Group(c, ""))
		leaving, err := rig.Dial(t, url, will("left"))
		rig.Must(t, err)
		rig.Must(t, leaving.Close(rig.Context(t)))
		proxy := rig.NewProxy(t, url)
		rig.Connect(t, proxy.URL, will("died"))
		proxy.Kill()
		r.Expect("died")
	})
}

// drain acks what the readers get until each body has come, and returns how many each one got.
func drain(t *testing.T, bodies []string, readers ...*rig.Reader) []int {
	t.Helper()
	missing, counts := slices.Clone(bodies), make([]int, len(readers))
	rig.Eventually(t, "every message", func() bool {
		for i, r := range readers {
			for len(r.Deliveries) > 0 {
				if d := <-r.Deliveries; d.Lease().Err() == nil {
					counts[i]++
					missing = slices.DeleteFunc(missing, func(b string) bool { return b == string(d.Message().Body) })
					d.Ack()
				}
			}
		}
		return len(missing) == 0
	})
	return counts
}

// awaitSharing sends rounds of messages until both readers have a part of one, and nothing comes twice.
func awaitSharing(t *testing.T, p rig.Client, c *provider.Channel, a, b *rig.Reader) {
	t.Helper()
	sent := 0
	rig.Eventually(t, "two instances to divide the work", func() bool {
		round := rig.Numbers(sent, sent+20)
		sent += len(round)
		p.Send(c, round...)
		got := drain(t, round, a, b)
		return got[0] > 0 && got[1] > 0 && got[0]+got[1] == len(round)
	})
}

func TestSharedSubscriptionOfPassingInstances(t *testing.T) {
	t.Parallel()
	p, c := rig.Connect(t, mqtttest.Run(t).URL()), channel(mqttbinding.Operation{})
	c.Transient = true
	awaitSharing(t, p, c, p.Read(rig.Group(c, "g")), p.Read(rig.Group(c, "g")))
}

func TestSharedSubscriptionLosesNothingWithAnInstance(t *testing.T) {
	t.Parallel()
	url, c := mqtttest.Run(t).URL()+"?sessions=4", channel(mqttbinding.Operation{})
	p, proxy, s := rig.Connect(t, url), rig.NewProxy(t, url), rig.Group(c, "g")
	doomed, survivor := rig.Connect(t, proxy.URL).Read(s), p.Read(s)
	awaitSharing(t, p, c, doomed, survivor)

	held := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	p.Send(c, held...)
	doomed.Next()
	proxy.Kill()
	drain(t, held, survivor)

	survivor.Close()
	away := []string{"s", "t", "u", "v", "w", "x", "y", "z"}
	p.Send(c, away...)
	drain(t, away, p.Read(s))
}

func TestWildcardSeesNoneOfEvgensTopics(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		all := &provider.Channel{Name: "all", Address: "{a}/{b}/{c}/{d}"}
		s := rig.Group(all, "g")
		r := p.Read(s)
		p.Read(rig.Group(all, "its status has four levels"))
		m := rig.Message(all, "mine")
		m.Address = "a/b/c/d"
		rig.Must(t, p.Try(m))
		r.Expect("mine")
	})
}

func TestDocumentsTopicsUnderThePrefix(t *testing.T) {
	t.Parallel()
	p := rig.Connect(t, mqtttest.Run(t).URL()+"?prefix=plant")
	sites, all := &provider.Channel{Address: "{site}/state"}, &provider.Channel{Address: "plant/#"}
	first, second := p.Read(rig.Group(sites, "g")), p.Read(rig.Group(all, "g"))
	p.StoreLetters(rig.Group(sites, "g"), "letter")
	m := rig.Message(sites, "mine")
	m.Address = "plant/state"
	rig.Must(t, p.Try(m))
	second.Expect("mine")
	first.Expect("mine")

	m.Address = "$5/state"
	if err := p.Try(m); err == nil || !strings.Contains(err.Error(), "no wildcard matches") {
		t.Errorf("got %v", err)
	}
}

func TestPathGoesBeforeTheAddress(t *testing.T) {
	t.Parallel()
	url, c := mqtttest.Run(t).URL(), channel(mqttbinding.Operation{})
	first, second := rig.Connect(t, url+"/site/1"), rig.Connect(t, url+"/site/2/")
	a, b := first.Read(rig.Group(c, "g")), second.Read(rig.Group(c, "g"))
	whole := rig.Connect(t, url).Read(rig.Group(&provider.Channel{Address: "site/2/" + c.Address}, ""))
	first.Send(c, "1")
	second.Send(c, "2")
	a.Expect("1")
	b.Expect("2")
	whole.Expect("2")
}

func TestParameterThatSpellsThePath(t *testing.T) {
	t.Parallel()
	p, c := rig.Connect(t, mqtttest.Run(t).URL()+"/plant"), &provider.Channel{Address: "{site}/state"}
	r := p.Read(rig.Group(c, "g"))
	for _, address := range []string{"plant/state", "depot/state"} {
		m := rig.Message(c, address)
		m.Address = address
		rig.Must(t, p.Try(m))
	}
	if m := r.Next().Message(); m.Address != "plant/state" {
		t.Errorf("the first event is that of %s", m.Address)
	}
}

// This is one reason why a group shares a subscription only when it is asked to.
func TestGroupGetsWhatAnotherProgramRetained(t *testing.T) {
	t.Parallel()
	p, retaining := rig.Connect(t, mqtttest.Run(t).URL()), channel(mqttbinding.Operation{Retain: true})
	p.Send(retaining, "current")
	p.Read(rig.Group(&provider.Channel{Address: retaining.Address}, "g")).Expect("current")
}

func TestCreationTurnedOff(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		guest, s := rig.Connect(t, url, func(c *provider.Config) { c.NoCreate = true }), rig.Group(channel(mqttbinding.Operation{}), "g")
		if _, err := guest.TryRead(s); err == nil || !strings.Contains(err.Error(), "creation is turned off") {
			t.Fatalf("got %v", err)
		}
		_, err := rig.Connect(t, url).Provision(s.Channel, s)
		rig.Must(t, err)
		guest.Send(s.Channel, "a")
		guest.Read(s).Expect("a")
	})
}

func TestMessageExpiry(t *testing.T) {
	t.Parallel()
	p, c := rig.Connect(t, mqtttest.Run(t).URL()), channel(mqttbinding.Operation{MessageExpiry: time.Second})
	p.Read(rig.Group(c, "g")).Close()
	p.Send(c, "stale")
	time.Sleep(2100 * time.Millisecond) // Mosquitto counts whole seconds
	r := p.Read(rig.Group(c, "g"))
	c.Bindings = nil
	p.Send(c, "fresh")
	r.Expect("fresh")
}

func TestStartInThePastIsRefused(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		s := rig.Group(channel(mqttbinding.Operation{}), "g")
		s.Start.Policy = provider.StartAll
		if _, err := rig.Connect(t, url).TryRead(s); !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAHandledBodyIsFreedWhileItsAckWaits(t *testing.T) {
	eachVersion(t, nil, func(t *testing.T, url string) {
		p, c := rig.Connect(t, url), channel(mqttbinding.Operation{})
		r := p.Read(rig.Group(c, "g"))
		p.Send(c, "retried", strings.Repeat("x", 1000), "last")
		retried, handled := r.Next(), r.Next()
		body := weak.Make(&handled.Message().Body[0])
		handled.Ack()
		r.Expect("last")
		rig.Eventually(t, "the body to be freed", func() bool { runtime.GC(); return body.Value() == nil })
		retried.Ack()
	})
}
