package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

const patience = 60 * time.Second

func TestMain(m *testing.M) {
	if hosts := os.Getenv(victimHosts); hosts != "" {
		runVictim(strings.Split(hosts, ","), os.Getenv(victimTopic))
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if apacheCluster != nil {
			apacheCluster.Close()
		}
		os.Exit(code)
	}))
}

var apacheCluster *kafkatest.Apache

// startApache starts the three brokers that all tests share.
var startApache = sync.OnceValue(func() (err error) {
	apacheCluster, err = kafkatest.StartApache(kafkatest.ApacheOptions{Brokers: 3})
	return err
})

func apache(t *testing.T) *kafkatest.Apache {
	t.Helper()
	daemon.Require(t, startApache())
	return apacheCluster
}

// onApache is for tests of what kfake does not do as Kafka does.
func onApache(t *testing.T) *rig { return newRig(t, apache(t).Hosts()) }

// aloneOnApache is for tests that kill brokers. No other test runs meanwhile.
func aloneOnApache(t *testing.T) *rig { return newSerialRig(t, apache(t).Hosts()) }

// rig is a cluster and the names that one test uses on it.
type rig struct {
	*testing.T
	ctx   context.Context
	hosts []string
	fake  *kafkatest.Cluster
	// name is unique, so that tests can share a real cluster.
	name string
}

// anyCluster uses the cluster that EVGEN_TEST_KAFKA names, else Apache Kafka where it is installed, else kfake.
func anyCluster(t *testing.T) *rig {
	if hosts := realCluster(); hosts != nil {
		return newRig(t, hosts)
	}
	if startApache() == nil {
		return onApache(t)
	}
	return fakeCluster(t, kafkatest.Options{Brokers: 2})
}

// fakeCluster is for tests that restart the broker or change its settings.
func fakeCluster(t *testing.T, o kafkatest.Options) *rig {
	o.Fake = append([]kfake.Opt{kfake.GroupMinSessionTimeout(time.Second)}, o.Fake...)
	cluster, err := kafkatest.Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	r := newRig(t, cluster.Hosts())
	r.fake = cluster
	return r
}

func newRig(t *testing.T, hosts []string) *rig {
	t.Parallel()
	return newSerialRig(t, hosts)
}

func newSerialRig(t *testing.T, hosts []string) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(cancel)
	return &rig{T: t, ctx: ctx, hosts: hosts, name: "t" + strings.ToLower(rand.Text()[:10])}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) dial(change ...func(*provider.Config)) *conn {
	r.Helper()
	config := provider.Config{Hosts: r.hosts, Logger: slog.New(slog.NewTextHandler(r.Output(), nil))}
	for _, f := range change {
		f(&config)
	}
	p, err := Dial(r.ctx, config)
	r.must(err)
	r.Cleanup(func() { r.must(p.Close(r.ctx)) })
	return p.(*conn)
}

// setting returns a setting of a topic.
func (r *rig) setting(c *conn, topic, name string) string {
	r.Helper()
	settings, err := c.settings(r.ctx, topic)
	r.must(err)
	return settings[topic][name]
}

func (r *rig) topic(c *conn, name string) topicInfo {
	r.Helper()
	topics, err := c.describe(r.ctx, name)
	r.must(err)
	return topics[name]
}

// createTopic makes a topic as another program would.
func (r *rig) createTopic(c *conn, name string, replicas int, config map[string]string) {
	r.Helper()
	r.must(c.requestTopic(r.ctx, topicSpec{name: name, partitions: 1, replicas: replicas, config: config}, 0))
	_, err := c.awaitTopic(r.ctx, name)
	r.must(err)
}

func noCreate(c *provider.Config) { c.NoCreate = true }

// raw is a client that shares none of the provider's settings.
func (r *rig) raw(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.hosts...))...)
	r.must(err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) admin() *kadm.Client {
	return kadm.NewClient(r.raw(kgo.MetadataMinAge(10 * time.Millisecond)))
}

func (r *rig) channel(suffix string, partitions int) *provider.Channel {
	return &provider.Channel{Name: "events", Address: r.name + suffix, Bindings: provider.Bindings{kafkabinding.Channel{Partitions: partitions}}}
}

func (r *rig) group(channel *provider.Channel) provider.Subscription {
	return provider.Subscription{Channel: channel, Address: channel.Template(), Group: r.name + " group", Ordered: true, MaxPending: 100}
}

func outgoing(channel *provider.Channel, address, body string) *provider.Outgoing {
	return &provider.Outgoing{Channel: channel, DedupID: body, Message: provider.Message{Address: address, Key: body, Body: []byte(body)}}
}

func (r *rig) publish(c *conn, channel *provider.Channel, bodies ...string) {
	r.Helper()
	r.publishAt(c, channel, channel.Address, bodies...)
}

func (r *rig) publishAt(c *conn, channel *provider.Channel, address string, bodies ...string) {
	r.Helper()
	for _, body := range bodies {
		_, err := c.Publish(r.ctx, outgoing(channel, address, body))
		r.must(err)
	}
}

func (r *rig) eventually(what string, ok func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting for %s", what)
		}
	}
}

// reader collects what a subscription delivers.
type reader struct {
	provider.Consumer
	rig *rig
	mu  sync.Mutex
	got []provider.Delivery
	// These are what the consumer has told its monitor.
	failing map[string]error
	failed  error
	missed  uint64
}

func (r *rig) subscribe(c *conn, s provider.Subscription) *reader {
	r.Helper()
	in := &reader{rig: r, failing: map[string]error{}}
	s.Monitor = in.monitor
	var err error
	in.Consumer, err = c.Subscribe(r.ctx, s, in.deliver)
	r.must(err)
	return in
}

func (in *reader) deliver(d provider.Delivery) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.got = append(in.got, d)
}

func (in *reader) monitor(s provider.Status) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch s.Kind {
	case provider.StatusWorking:
		delete(in.failing, s.Part)
	case provider.StatusFailing:
		in.failing[s.Part] = s.Err
	case provider.StatusFailed:
		in.failed = s.Err
	case provider.StatusMissed:
		in.missed += s.Count
	}
}

// health joins the errors of all parts that are failing.
func (in *reader) health() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return errors.Join(append(slices.Collect(maps.Values(in.failing)), in.failed)...)
}

func (in *reader) awaitFailing(cause error) {
	in.rig.Helper()
	in.rig.eventually("a report of "+cause.Error(), func() bool { return errors.Is(in.health(), cause) })
}

func (in *reader) awaitWorking() {
	in.rig.Helper()
	in.rig.eventually("the consumer to report that it works", func() bool { return in.health() == nil })
}

func (in *reader) missedCount() uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.missed
}

func (in *reader) waiting() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.got)
}

func (in *reader) take(n int) []provider.Delivery {
	in.rig.Helper()
	in.rig.eventually("deliveries", func() bool { return in.waiting() >= n })
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.got[:n:n]
	in.got = in.got[n:]
	return taken
}

// expect acks the next deliveries, which have these bodies in any order.
func (in *reader) expect(want ...string) []provider.Delivery {
	in.rig.Helper()
	taken := in.take(len(want))
	var got []string
	for _, d := range taken {
		got = append(got, string(d.Message().Body))
		d.Ack()
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		in.rig.Fatalf("delivered %.20q, want %.20q", got, want)
	}
	return taken
}

// finish closes the consumer, which must have delivered nothing else.
func (in *reader) finish() {
	in.rig.Helper()
	in.rig.must(in.Close(in.rig.ctx))
	if in.waiting() > 0 {
		in.rig.Fatalf("also delivered %.20q", in.got[0].Message().Body)
	}
}

func (r *rig) history(c *conn, channel *provider.Channel, start provider.Start) []string {
	r.Helper()
	var bodies []string
	for m, err := range c.History(r.ctx, channel, channel.Template(), start) {
		r.must(err)
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

func (r *rig) equal(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got %q, want %q", got, want)
	}
}

func (r *rig) lag(c *conn, s provider.Subscription) uint64 {
	r.Helper()
	lag, err := c.Lag(r.ctx, s)
	r.must(err)
	return lag
}
