package redis_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

// testdata/format1.json has the commands that rebuild a store of version 1, with one character for each byte. Never change it.
func TestFormat1Opens(t *testing.T) {
	url, raw := start(t)
	data, err := os.ReadFile("testdata/format1.json")
	rig.Must(t, err)
	var commands [][]string
	rig.Must(t, json.Unmarshal(data, &commands))
	for _, command := range commands {
		var args []any
		for _, text := range command {
			var arg []byte
			for _, character := range text {
				arg = append(arg, byte(character))
			}
			args = append(args, arg)
		}
		rig.Must(t, raw.Do(t.Context(), args...).Err())
	}

	c := channel("orders.{region}")
	p := rig.Connect(t, url, noCreate)
	p.ExpectLetters(c, "dead")
	r := p.Read(rig.Group(c, "billing: eu"))
	pending := r.Next()
	got := pending.Message()
	tenant, _ := got.Headers.Get("tenant")
	if string(got.Body) != "pending" || got.Address != "orders.eu" || got.ContentType != "text/plain" || tenant != "acme" || got.Position.Sequence != 2<<21 {
		t.Errorf("got %+v", got)
	}
	crashes, err := pending.(provider.CrashCounter).RaiseCrashCount(t.Context())
	if err != nil || crashes != 3 {
		t.Errorf("the third crash was counted as %d: %v", crashes, err)
	}
	r.Expect("replayed", "unread")
}

// The rights are those of the example in the manual.
func TestDocumentedRights(t *testing.T) {
	page, err := os.ReadFile("../../../docs/redis.md")
	rig.Must(t, err)
	rules := regexp.MustCompile("(?s)ACL SETUSER (.*?)```").FindSubmatch(page)[1]
	url, raw := start(t, "user "+strings.Join(strings.Fields(string(rules)), " "))
	billing := rig.Connect(t, url, func(c *provider.Config) {
		c.Application = "billing"
		c.Credentials = provider.Credentials{User: "billing", Password: "PASSWORD"}
	})
	c := channel("orders.{region}")
	c.Storage.Retention = "interest"
	s := rig.Group(c, "billing.charge")
	s.Ordered = true
	r := billing.Read(s)
	billing.Send(channel("orders.eu"), "a", "b")
	_, err = r.Next().(provider.CrashCounter).RaiseCrashCount(t.Context())
	rig.Must(t, err)
	r.Close()
	r = billing.Read(s)
	r.Expect("a", "b")
	rig.Eventually(t, "trimming", func() bool { return raw.XLen(t.Context(), "orders.{}").Val() == 1 })
	billing.StoreLetters(s, "dead")
	for l, err := range billing.Store().DeadLetters(t.Context(), provider.DeadLetterQuery{Channels: []*provider.Channel{c}, ID: "dead"}) {
		rig.Must(t, err)
		rig.Must(t, billing.Store().Replay(t.Context(), c, l))
		rig.Must(t, billing.Store().DeleteDeadLetter(t.Context(), c, l))
	}
	r.Expect("dead")
	peers := billing.Provider.(provider.PeerNamer).PeerChannel(s)
	peers.Address = strings.Replace(peers.Address, "{peer}", "a", 1)
	peer := billing.Read(rig.Group(peers, ""))
	billing.Send(peers, "work")
	peer.Expect("work")
	_, inbox, err := billing.Provider.(provider.Inboxer).Inbox(t.Context(), func(provider.Delivery) {})
	rig.Must(t, err)
	rig.Must(t, inbox.Close(t.Context()))
	for _, refused := range raw.ACLLog(t.Context(), 10).Val() {
		if refused.Object != "config|get" {
			t.Errorf("the server refused %s", refused.Object)
		}
	}

	other := rig.Group(c, "billing2.audit")
	rig.Connect(t, url).StoreLetters(other, "secret")
	_, err = billing.Letters(c)
	failsWith(t, err, "NOPERM")
	_, err = billing.TryRead(other)
	failsWith(t, err, "NOPERM")
	_, err = billing.TryRead(rig.Group(&provider.Channel{Name: "pay", Address: "pay", Transient: true}, ""))
	failsWith(t, err, "NOPERM")
}
