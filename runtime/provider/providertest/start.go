package providertest

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var startTests = []test{
	{name: "StartAll", run: startAt(provider.StartAll, "0", "1", "2")},
	{name: "StartNew", run: startAt(provider.StartNew)},
	{name: "StartLast", run: startAt(provider.StartLast, "2")},
	{name: "StartSequence", run: startAt(provider.StartSequence, "1", "2")},
	{name: "StartTime", run: startAt(provider.StartTime, "1", "2")},
	{name: "StartLastPerSubject", run: startLastPerSubject},
	{name: "StartOnlyOnce", run: startOnlyOnce},
	{name: "StartOverridesDocument", run: startOverridesDocument},
	{name: "History", run: history},
}

// past publishes "0", "1" and "2", and returns a start that points at "1" if its policy can.
func (f *fixture) past(c *provider.Channel, policy provider.StartPolicy) provider.Start {
	// Brokers keep time in milliseconds at best.
	const tick = 20 * time.Millisecond
	start := provider.Start{Policy: policy}
	f.publish(c, "0")
	if policy == provider.StartTime {
		time.Sleep(tick)
		start.Time = time.Now()
		time.Sleep(tick)
	}
	if at := f.send(f.message(c, "1")); policy == provider.StartSequence {
		start.Sequence = at.Sequence
	}
	f.publish(c, "2")
	return start
}

func startAt(policy provider.StartPolicy, want ...string) func(*fixture) {
	return func(f *fixture) {
		f.needStart(policy)
		c := f.channel()
		// What this one has seen is past, even where a publish returns on sending.
		earlier := f.subscribe(f.subscription(c, "earlier"))
		start := f.past(c, policy)
		earlier.expect("0", "1", "2")
		if historian, ok := f.p.Provider.(provider.Historian); ok {
			f.equal("history", f.history(historian, c, c.Template(), start), want)
		}
		var readers []*reader
		for _, group := range []string{"g", ""} {
			s := f.subscription(c, group)
			s.Start = start
			readers = append(readers, f.subscribe(s))
		}
		f.publish(c, "live")
		for _, r := range readers {
			r.expect(want...)
			r.expect("live")
		}
	}
}

func startLastPerSubject(f *fixture) {
	f.needStart(provider.StartLastPerSubject)
	c := f.channel("id")
	for _, body := range []string{"a1", "b1", "a2", "c1", "b2"} {
		f.send(f.message(c, body, body[:1]))
	}
	s := f.subscription(c, "g")
	s.Start.Policy = provider.StartLastPerSubject
	r := f.subscribe(s)
	r.expectSet("a2", "b2", "c1")
	f.send(f.message(c, "live", "a"))
	r.expect("live")
}

func startOnlyOnce(f *fixture) {
	f.need(f.caps.Groups, "groups")
	f.needStart(provider.StartNew)
	c := f.channel()
	s := f.subscription(c, "g")
	s.Start.Policy = provider.StartNew
	f.subscribe(s).quit()
	f.publish(c, "while away")
	f.subscribe(s).expect("while away")
}

func startOverridesDocument(f *fixture) {
	f.needStart(provider.StartAll)
	f.needStart(provider.StartNew)
	c := f.describe(false)
	s := f.subscription(c, "g")
	f.provision(f.p, c, s)
	f.publish(c, "old")
	s.Start.Policy = provider.StartNew
	r := f.subscribe(s)
	f.publish(c, "new")
	r.expect("new")
}

func (f *fixture) history(h provider.Historian, c *provider.Channel, address provider.Template, start provider.Start) []string {
	f.Helper()
	var bodies []string
	for _, m := range collect(f, h.History(f.ctx, c, address, start)) {
		if _, ok := address.Match(nil, m.Address); ok {
			bodies = append(bodies, string(m.Body))
		}
	}
	return bodies
}

func history(f *fixture) {
	historian := optional[provider.Historian](f, "history")
	c := f.channel("region")
	f.equal("empty history", f.history(historian, c, c.Template(), provider.Start{}), nil)
	s := f.subscription(c, "g")
	r := f.subscribe(s)
	f.send(f.message(c, "consumed", "eu"))
	r.expect("consumed")
	r.quit()
	f.send(f.message(c, "elsewhere", "us"))
	f.send(f.message(c, "waiting", "eu"))

	eu, err := c.Template().Narrow("region", "eu", f.caps.Reserved)
	f.must(err)
	f.equal("history of one address", f.history(historian, c, eu, provider.Start{}), []string{"consumed", "waiting"})
	f.equal("history", sorted(f.history(historian, c, c.Template(), provider.Start{})), []string{"consumed", "elsewhere", "waiting"})
	// A caller may stop early, which must leave nothing running.
	for _, err := range historian.History(f.ctx, c, c.Template(), provider.Start{}) {
		f.must(err)
		break
	}
	f.subscribe(s).expectSet("elsewhere", "waiting")
}
