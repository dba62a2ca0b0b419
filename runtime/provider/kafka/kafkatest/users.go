package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// ACL allows operations on a topic or a group.
type ACL struct {
	// Resource is kmsg.ACLResourceTypeTopic or kmsg.ACLResourceTypeGroup.
	Resource kmsg.ACLResourceType
	// Name is the resource's name, or a prefix if it ends in "*".
	Name       string
	Operations []kadm.ACLOperation
}

// SASLURL returns the address for the users that [Apache.AddUser] has added.
// They authenticate with SCRAM-SHA-256.
func (c *Apache) SASLURL() string {
	var hosts []string
	for _, b := range c.brokers {
		hosts = append(hosts, "127.0.0.1:"+b.saslPort)
	}
	return "kafka://" + strings.Join(hosts, ",")
}

// AddUser adds a user who may do only what the ACLs allow, and waits until every
// broker knows of it. For an existing user it sets the password and adds the ACLs.
// All brokers must be running.
func (c *Apache) AddUser(name, password string, acls ...ACL) error {
	err := c.brokers[0].await(func(ctx context.Context, client *kgo.Client) error {
		if err := createACLs(ctx, client, name, acls); err != nil {
			return err
		}
		return setPassword(ctx, client, name, password)
	})
	if err != nil {
		return fmt.Errorf("kafkatest: add user %s: %w", name, err)
	}
	// Brokers apply changes in order, so one that takes the password has the ACLs too.
	login := scram.Auth{User: name, Pass: password}.AsSha256Mechanism()
	return c.forEachBroker(func(b *broker) error {
		return b.await(func(ctx context.Context, _ *kgo.Client) error {
			client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:"+b.saslPort), kgo.SASL(login))
			if err != nil {
				return err
			}
			defer client.Close()
			return client.Ping(ctx)
		})
	})
}

func createACLs(ctx context.Context, client *kgo.Client, user string, acls []ACL) error {
	for _, acl := range acls {
		rule := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(acl.Operations...)
		name, prefixed := strings.CutSuffix(acl.Name, "*")
		if prefixed && name != "" {
			rule.ResourcePatternType(kadm.ACLPatternPrefixed)
		} else {
			name = acl.Name
			rule.ResourcePatternType(kadm.ACLPatternLiteral)
		}
		if acl.Resource == kmsg.ACLResourceTypeGroup {
			rule.Groups(name)
		} else {
			rule.Topics(name)
		}
		results, err := kadm.NewClient(client).CreateACLs(ctx, rule)
		for _, result := range results {
			err = errors.Join(err, result.Err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setPassword(ctx context.Context, client *kgo.Client, user, password string) error {
	credential := kadm.UpsertSCRAM{User: user, Password: password, Mechanism: kadm.ScramSha256, Iterations: 4096}
	results, err := kadm.NewClient(client).AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{credential})
	if err != nil {
		return err
	}
	return results.Error()
}
