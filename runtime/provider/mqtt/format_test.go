package mqtt

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Brokers hold users' events under these names, so a change would strand them.
func TestStoredNames(t *testing.T) {
	c, ch := &client{prefix: "evgen/", v5: true, sessions: 1}, &provider.Channel{Address: "orders/{region}"}
	p, err := c.plan(provider.Subscription{Channel: ch, Address: ch.Template(), Group: "billing"}, true)
	if err != nil {
		t.Fatal(err)
	}
	old := c.letterTopics(noService, ch)
	letters := c.letterTopics(c.serviceOf("urn:shop/a b.c.takeOrder"), ch)
	key := providerkit.Digest("letter")
	odd := c.packetOf(&provider.Message{Headers: provider.Headers{{Name: "a", Value: "\n"}}})
	for _, pair := range [][2]string{
		{p.connectOptions(0, nil).id, "evgen2cfba999f81fc2aabb"},
		{p.connectOptions(1, nil).id, "evgende3a6b0fcde06c9669"},
		{p.membersTopic(noService), "evgen/members/e7786aa9d186a3eb59/"},
		{c.replayTopic(noService, p.group), "evgen/replay/8b458930bafb5e3b47/"},
		{old.entry(key), "evgen/dead/20e4cb2ba903ee6559/index/e/a/3/b/ea3b81c5b71a033f93"},
		{old.parts(key), "evgen/dead/20e4cb2ba903ee6559/letter/ea3b81c5b71a033f93/"},
		{p.membersTopic(p.service), "evgen/members/billing/e7786aa9d186a3eb59/"},
		{p.leaderTopic(), "evgen/members/billing/leader/e7786aa9d186a3eb59"},
		{c.sessionTopic(p.service, p.group), "evgen/members/billing/session/8b458930bafb5e3b47"},
		{c.replayTopic(p.service, p.group), "evgen/replay/billing/8b458930bafb5e3b47/"},
		{letters.entry(key), "evgen/dead/urn:shop%2Fa%20b%2Ec/20e4cb2ba903ee6559-index/e/a/3/ea3b81c5b71a033f93"},
		{letters.part(key, 0), "evgen/dead/urn:shop%2Fa%20b%2Ec/20e4cb2ba903ee6559/letter/ea3b81c5b71a033f93/0"},
		{retainedLetters{topics: letters}.catalog('e'), "evgen/dead/urn:shop%2Fa%20b%2Ec/20e4cb2ba903ee6559/catalog/e"},
		{c.directoryTopic(ch), "evgen/dead/20e4cb2ba903ee6559/services"},
		{c.clientID(providerkit.Digest(letters.root)), "evgendb705001f6acec6a03"},
		{string(encodeSet(map[string]bool{"b": true, "a": true})), "evgen-set/1\na\nb"},
		{entryFormat, "evgen-dead-index/1 %d %d"},
		{string(memberStatus{rank: 2, ready: true, ttl: time.Second}.encode()), "evgen-member/1 2 true 1000"},
		{odd.Headers[0].Value, "=?evgen1?Cg"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %s, want %s", pair[0], pair[1])
		}
	}
}

// withLetterOfFormat1 connects to a broker that has the fixture: the retained messages of one dead letter, by topic.
func withLetterOfFormat1(t *testing.T, query string) rig.Client {
	text, err := os.ReadFile("testdata/retained1.json")
	rig.Must(t, err)
	var retained map[string][]byte
	rig.Must(t, json.Unmarshal(text, &retained))
	p := rig.Connect(t, mqtttest.Run(t).URL()+query)
	for topic, body := range retained {
		p.Send(&provider.Channel{Address: topic, Bindings: provider.Bindings{mqttbinding.Operation{Retain: true}}}, string(body))
	}
	return p
}

func TestLetterOfFormat1(t *testing.T) {
	t.Parallel()
	withLetterOfFormat1(t, "").ExpectLetters(&provider.Channel{Address: "orders.{region}"}, "{\n\"id\": 1}\n")
}

// A session of format 1 awaits its replays under no service, until a consumer of this release takes it up.
func TestReplayToSessionOfFormat1(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5", "3.1.1"} {
		ctx := rig.Context(t)
		p := withLetterOfFormat1(t, "?version="+version)
		ch := &provider.Channel{Address: "orders.{region}"}
		var letter *provider.DeadLetter
		for l, err := range p.Store().DeadLetters(ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{ch}}) {
			rig.Must(t, err)
			letter = l
		}
		c := p.Provider.(*client)
		s := provider.Subscription{Channel: ch, Address: provider.Literal(letter.Subscription), Group: letter.Group}
		plan, err := c.plan(s, true)
		rig.Must(t, err)
		old, err := c.connect(ctx, plan.connectOptions(0, nil))
		rig.Must(t, err)
		rig.Must(t, old.subscribe(ctx, filter{topic: "evgen/replay/" + plan.group + "/#", qos: 1}))
		old.close(ctx)

		rig.Must(t, p.Store().Replay(ctx, ch, letter))
		r := p.Read(s)
		rig.Must(t, p.Store().Replay(ctx, ch, letter))
		for range 2 {
			if m := r.Next().Message(); !m.Replay || m.Address != letter.Message.Address {
				t.Errorf("got %+v", m)
			}
		}
		rig.Must(t, p.Store().DeleteDeadLetter(ctx, ch, letter))
		p.ExpectLetters(ch)
	}
}
