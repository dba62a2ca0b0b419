package live_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const mailer = `
asyncapi: 3.0.0
info: {title: Mailer, version: 1.0.0}
channels:
  orders:
    address: orders
    messages:
      placed: {payload: {type: object}, x-evgen: {key: $message.payload#/id}}
operations:
  mail: {action: receive, channel: {$ref: '#/channels/orders'}}
`

// restrictedBrokers start a broker with three users, whose password is "secret": "owner" may do all,
// "reader" has the rights that the manual lists for evgen status, and "guest" may only see the channel.
var restrictedBrokers = map[string]func(*testing.T) string{
	"nats": func(t *testing.T) string {
		user := func(name string, publish ...string) *server.User {
			return &server.User{Username: name, Password: "secret", Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: append(publish, "$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.*")},
				Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.evgen.>"}},
			}}
		}
		return natstest.Run(t, func(o *server.Options) {
			o.Users = []*server.User{
				{Username: "owner", Password: "secret"}, user("reader", "$JS.API.CONSUMER.INFO.>", "$JS.API.DIRECT.GET.>"), user("guest"),
			}
		}).URL()
	},
	"kafka": func(t *testing.T) string {
		allow := func(kind kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) kfake.ACL {
			return kfake.ACL{Resource: kind, Name: name, Pattern: kmsg.ACLResourcePatternTypePrefixed, Operation: operation, Allow: true}
		}
		seeChannel := allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationDescribe)
		cluster := must(kafkatest.Start(kafkatest.Options{Fake: []kfake.Opt{
			kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "owner", "secret"), kfake.User("PLAIN", "guest", "secret", seeChannel),
			kfake.User("PLAIN", "reader", "secret", seeChannel,
				allow(kmsg.ACLResourceTypeTopic, "evgen.", kmsg.ACLOperationRead), allow(kmsg.ACLResourceTypeGroup, "Mailer", kmsg.ACLOperationDescribe)),
		}}))
		t.Cleanup(cluster.Close)
		return cluster.URL()
	},
}

func TestStatusNeedsOnlyReadRights(t *testing.T) {
	path := filepath.Join(t.TempDir(), "api.yaml")
	must(0, os.WriteFile(path, []byte(mailer), 0o600))
	quiet := bus.WithLogger(slog.New(slog.DiscardHandler))
	for name, start := range restrictedBrokers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			url := start(t)
			as := func(user string) provider.Server {
				return bus.URL(strings.Replace(url, "://", "://"+user+":secret@", 1))
			}
			doc := live.Load(path, spec.Options{}, new(diag.List))
			channels := must(doc.Channels(as("owner"), ""))
			status := func(user string) live.GroupStatus {
				s := must(doc.Connect(ctx, live.Reading, as(user), nil, quiet))
				defer s.Close(ctx)
				return must(s.Status(ctx, channels, doc.Members(channels, nil)))[0]
			}

			orders := &channels[0].Channel
			b := must(bus.Connect(ctx, orders.Document(), as("owner"), quiet))
			defer b.Close(ctx)
			publish := func() { must(b.PublishRaw(ctx, orders, orders.Messages[0], nil, nil, []byte(`{"id":"a"}`))) }
			refuse := bus.OnAction("", "", func(context.Context, *bus.RawEvent, any) error { return bus.Permanent(errors.New("no")) })
			running := must(b.Subscribe(ctx, bus.Subscribe(&bus.Operation{Channel: orders}, []bus.Handler{refuse}, bus.Group("Mailer.mail"))))
			publish()
			publish()
			for s := status("owner"); s.WaitingEvents != 1 || *s.Lag != 0; s = status("owner") {
				time.Sleep(50 * time.Millisecond)
			}
			must(0, running.Stop(ctx))
			publish()
			publish()

			if s := status("reader"); s.Error != "" || *s.Lag != 2 || s.DeadLetters != 1 || s.WaitingKeys != 1 || s.WaitingEvents != 1 {
				t.Errorf("a reader sees %+v", s)
			}
			if s := status("guest"); s.Error == "" || s.Lag != nil {
				t.Errorf("a user with too few rights sees %+v", s)
			}
		})
	}
}
