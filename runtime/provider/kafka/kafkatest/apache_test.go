package kafkatest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func TestApacheKeepsUsersAndTheirACLsThroughARestart(t *testing.T) {
	cluster, err := kafkatest.StartApache(kafkatest.ApacheOptions{})
	daemon.Require(t, err)
	defer cluster.Close()
	create := kafkatest.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "mine.*", Operations: []kadm.ACLOperation{kadm.OpCreate}}
	daemon.Require(t, cluster.AddUser("ann", "secret", create))
	cluster.Kill(0)
	daemon.Require(t, cluster.StartBroker(0))

	hosts := strings.Split(strings.TrimPrefix(cluster.SASLURL(), "kafka://"), ",")
	client, err := kgo.NewClient(kgo.SeedBrokers(hosts...), kgo.SASL(scram.Auth{User: "ann", Pass: "secret"}.AsSha256Mechanism()))
	daemon.Require(t, err)
	defer client.Close()
	for topic, want := range map[string]error{"mine.a": nil, "yours.a": kerr.TopicAuthorizationFailed} {
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, topic)
		if !errors.Is(err, want) {
			t.Errorf("create %s: got %v, want %v", topic, err, want)
		}
	}
}
