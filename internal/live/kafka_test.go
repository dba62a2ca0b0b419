package live_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func TestForbiddenLettersDoNotPassForNone(t *testing.T) {
	allow := func(prefix string) kfake.ACL {
		return kfake.ACL{
			Resource: kmsg.ACLResourceTypeTopic, Name: prefix, Pattern: kmsg.ACLResourcePatternTypePrefixed,
			Operation: kmsg.ACLOperationAll, Allow: true,
		}
	}
	const ownLetters = "evgen.dead.by-group.shipping."
	cluster := must(kafkatest.Start(kafkatest.Options{Fake: []kfake.Opt{
		kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "shipping", "secret", allow("events."), allow(ownLetters)),
	}}))
	t.Cleanup(cluster.Close)
	client := must(kgo.NewClient(kgo.SeedBrokers(cluster.Hosts()...), kgo.SASL(plain.Auth{User: "shipping", Pass: "secret"}.AsMechanism())))
	defer client.Close()
	must(kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, ownLetters+"other"))

	s := connect(t, ordersDocument, strings.Replace(cluster.URL(), "//", "//shipping:secret@", 1), nil)
	census := func(groups live.Groups) error {
		_, err := must(s.Letters(t.Context(), live.Selection{Channels: s.channels, Groups: groups})).Census(t.Context())
		return err
	}
	if err := census(s.doc.GroupsMeant("shipping.pack", nil)); err != nil {
		t.Errorf("the user's own group: %v", err)
	}
	if err := census(s.doc.OwnGroups(nil)); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("the groups of another service's document: got %v", err)
	}
}
