package kafka

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

var aclRow = regexp.MustCompile("(?m)^\\|[^|]+\\| (Topic|Group) `([^`]+)` \\| ([A-Za-z, ]+) \\|$")

// documentedACLs reads the manual's table, for the service and the topics with these prefixes.
func documentedACLs(t *testing.T, service, topics string) []kafkatest.ACL {
	manual, err := os.ReadFile("../../../docs/kafka.md")
	daemon.Require(t, err)
	names := strings.NewReplacer("SERVICE.", service, "TOPIC", topics+"*")
	var acls []kafkatest.ACL
	for _, row := range aclRow.FindAllStringSubmatch(string(manual), -1) {
		acl := kafkatest.ACL{Name: names.Replace(row[2])}
		acl.Resource, err = kmsg.ParseACLResourceType(row[1])
		daemon.Require(t, err)
		for name := range strings.SplitSeq(row[3], ", ") {
			operation, err := kmsg.ParseACLOperation(name)
			daemon.Require(t, err)
			acl.Operations = append(acl.Operations, operation)
		}
		acls = append(acls, acl)
	}
	return acls
}

// asUser adds a user to the Apache cluster, and returns the change that connects as that user.
func asUser(t *testing.T, name string, acls []kafkatest.ACL) func(*provider.Config) {
	cluster := apache(t)
	daemon.Require(t, cluster.AddUser(name, "secret", acls...))
	return func(c *provider.Config) {
		c.Hosts = strings.Split(strings.TrimPrefix(cluster.SASLURL(), "kafka://"), ",")
		c.Application = name
		c.Credentials = provider.Credentials{User: name, Password: "secret"}
		c.Server.Security = []provider.SecurityScheme{{Type: "scramSha256"}}
	}
}

func allow(resource kmsg.ACLResourceType, name string, operations ...kadm.ACLOperation) kafkatest.ACL {
	return kafkatest.ACL{Resource: resource, Name: name, Operations: operations}
}

func (r *rig) refused(what string, err error) {
	r.Helper()
	if !isForbidden(err) {
		r.Errorf("%s: got %v, want a refusal", what, err)
	}
}

func firstError(c *conn, r *rig, q provider.DeadLetterQuery) error {
	for _, err := range c.DeadLetters(r.ctx, q) {
		return err
	}
	return nil
}

func TestOneServiceCannotReachAnothersLettersReplaysOrReplies(t *testing.T) {
	r := onApache(t)
	channel := r.channel("", 1)
	service := func(name string) (*conn, provider.Subscription) {
		s := r.group(channel)
		s.Group = r.name + name + ".handle"
		return r.dial(asUser(t, r.name+name, documentedACLs(t, r.name+name+".", r.name))), s
	}
	billing, billingGroup := service("billing")
	shipping, shippingGroup := service("shipping")
	r.equal(r.provision(billing, channel, billingGroup))
	r.equal(r.provision(shipping, channel, shippingGroup))
	secret := letter(billingGroup, "0a", []byte("secret"))
	r.must(billing.PutDeadLetter(r.ctx, channel, secret))
	r.must(shipping.PutDeadLetter(r.ctx, channel, letter(shippingGroup, "0b", nil)))

	ids, err := r.letters(shipping, channel)
	r.must(err)
	r.equal(ids, "0b")
	r.refused("listing", firstError(shipping, r, provider.DeadLetterQuery{Channels: []*provider.Channel{channel}, Group: billingGroup.Group}))
	r.refused("purging", shipping.DeleteDeadLetter(r.ctx, channel, secret))
	r.refused("replaying", shipping.Replay(r.ctx, channel, secret))

	replies := &reader{rig: r}
	address, _, err := billing.Inbox(r.ctx, replies.deliver)
	r.must(err)
	_, err = shipping.Publish(r.ctx, &provider.Outgoing{Reply: true, Message: provider.Message{Address: address, Body: []byte("reply")}})
	r.must(err)
	replies.expect("reply")
	inbox := &provider.Channel{Address: address}
	for _, err := range shipping.History(r.ctx, inbox, inbox.Template(), provider.Start{}) {
		r.refused("reading replies", err)
	}
}

func TestForbiddenIsNotTakenForMissing(t *testing.T) {
	r := onApache(t)
	owner := r.dial()
	s := r.group(r.channel("", 1))
	r.publish(owner, s.Channel, "a")
	r.must(owner.PutDeadLetter(r.ctx, s.Channel, letter(s, "0a", nil)))
	c := r.dial(asUser(t, r.name, []kafkatest.ACL{
		allow(kmsg.ACLResourceTypeTopic, s.Channel.Address, kadm.OpRead),
		allow(kmsg.ACLResourceTypeGroup, s.Group, kadm.OpRead),
		allow(kmsg.ACLResourceTypeTopic, replayPrefix+"*", kadm.OpDescribe),
	}))

	_, err := r.letters(c, s.Channel)
	r.refused("listing", err)
	r.refused("storing a letter", c.PutDeadLetter(r.ctx, s.Channel, letter(s, "0b", nil)))
	drift := r.provision(c, s.Channel, s)
	if len(drift) != 2 || !strings.Contains(drift[0], "unknown (") || !strings.Contains(drift[1], "creating it failed: TOPIC_AUTHORIZATION_FAILED") {
		t.Errorf("drift %q", drift)
	}
	address, _, err := owner.Inbox(r.ctx, func(provider.Delivery) {})
	r.must(err)
	_, err = c.Publish(r.ctx, &provider.Outgoing{Reply: true, Message: provider.Message{Address: address}})
	r.refused("replying", err)

	hidden := r.channel(".{region}", 1)
	_, err = c.ChannelStats(r.ctx, hidden)
	r.refused("measuring", err)
	r.subscribe(c, r.group(hidden)).awaitFailing(kerr.TopicAuthorizationFailed)

	// The rights to its channel and its group are enough to consume.
	in := r.subscribe(c, s)
	in.expect("a")
	in.awaitWorking()
}

func TestARevokedRightIsReportedUntilItIsBack(t *testing.T) {
	for cause, resource := range map[error]kmsg.ACLResourceType{
		kerr.TopicAuthorizationFailed: kmsg.ACLResourceTypeTopic,
		kerr.GroupAuthorizationFailed: kmsg.ACLResourceTypeGroup,
	} {
		t.Run(resource.String(), func(t *testing.T) {
			r := onApache(t)
			s := r.group(r.channel("", 1))
			owner := r.dial()
			r.publish(owner, s.Channel, "a")
			rights := []kafkatest.ACL{
				allow(kmsg.ACLResourceTypeTopic, s.Channel.Address, kadm.OpRead, kadm.OpDescribe),
				allow(kmsg.ACLResourceTypeGroup, s.Group, kadm.OpRead, kadm.OpDescribe),
			}
			in := r.subscribe(r.dial(asUser(t, r.name, rights)), s)
			in.expect("a")
			r.eventually("the ack", func() bool { return r.lag(owner, s) == 0 })

			read := kadm.NewACLs().Allow("User:" + r.name).AllowHosts().Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral)
			if errors.Is(cause, kerr.TopicAuthorizationFailed) {
				read.Topics()
			} else {
				read.Groups()
			}
			_, err := r.admin().DeleteACLs(r.ctx, read)
			r.must(err)
			in.awaitFailing(cause)

			asUser(t, r.name, rights)
			in.awaitWorking()
			r.publish(owner, s.Channel, "b")
			in.expect("b")
		})
	}
}
