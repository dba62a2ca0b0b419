package jetstream_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

// account puts every client in one account, with the limits of a jetstream block.
func account(t *testing.T, limits string) natstest.Option {
	file := filepath.Join(t.TempDir(), "nats.conf")
	check(t, os.WriteFile(file, []byte(`no_auth_user: app, accounts {APP {users: [{user: app}], jetstream {`+limits+`}}}`), 0o600))
	return func(o *server.Options) { check(t, o.ProcessConfigFile(file)) }
}

func TestAccountThatRequiresMaxBytes(t *testing.T) {
	w := newWorld(t, account(t, "max_file: 4MB, max_bytes_required: true"))
	_, err := w.p.Provision(w.ctx, topology(w.orders))
	wantError(t, err, "set maxBytes")

	w.orders.Storage.MaxBytes = 1 << 20
	equal(t, "drift", w.provisionGroup(w.p, w.group(ordered)), nil)
	equal(t, "size of the companion", w.stream("ORDERS_EVGEN").CachedInfo().Config.MaxBytes, 2<<20)
	w.publish("1")
	w.subscribe(w.p, w.group(ordered)).expect("1")
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter("0a", "dead")))
}

func TestAccountWithNoRoomForThreeReplicas(t *testing.T) {
	t.Parallel()
	w := worldAt(t, natstest.RunCluster(t, account(t, "max_file: 15MB")).URL())
	w.orders.Storage.MaxBytes = 10 << 20
	equal(t, "drift", w.provisionGroup(w.p, w.group()), nil)
	equal(t, "replicas", w.replicas("ORDERS"), 1)
}

func TestScansKeepToTheLimitOnABatch(t *testing.T) {
	w := newWorld(t, func(o *server.Options) { o.JetStreamLimits.MaxRequestBatch = 4 })
	w.publish(numbers(1, 10)...)
	for _, id := range numbers(1, 10) {
		check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter(id, "")))
	}
	equal(t, "history", w.history(w.orders), numbers(1, 10))
	equal(t, "letters", len(w.letters()), 10)
	w.eventually("no consumers", func() bool { return len(w.consumers("ORDERS"))+len(w.consumers("ORDERS_EVGEN")) == 0 })
}

func TestStreamThatKeepsLessIsNotWidened(t *testing.T) {
	for want, storage := range map[string]provider.Storage{"maxAge is 1h": {MaxAge: time.Hour}, "retention is Interest": {Retention: "interest"}} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			viewed := &provider.Channel{Name: "viewed", Address: "orders.viewed", Storage: storage}
			w.provision(viewed)
			all := channel("orders.{action}")
			_, err := w.dial().Provision(w.ctx, topology(all))
			wantError(t, err, want)

			all.Storage = storage
			equal(t, "drift with the same settings", w.provision(all), nil)
			equal(t, "drift of a channel that the stream covers", len(w.provision(channel("orders.paid"))), 1)
		})
	}
}

func TestSharedStreamKeepsTheMostThatAChannelAsks(t *testing.T) {
	w := newWorld(t)
	viewed := &provider.Channel{Name: "viewed", Address: "orders.viewed", Storage: provider.Storage{Stream: "ALL", MaxAge: time.Hour}}
	equal(t, "drift", w.provision(viewed, channel("orders.{action}")),
		[]provider.Drift{{Resource: "stream ALL", Setting: "maxAge", Want: "1h0m0s", Have: "0s"}})
}

func TestChannelsThatNameAStreamShareItsSettings(t *testing.T) {
	w := newWorld(t)
	audit := &provider.Channel{Name: "audit", Address: "audit", Storage: provider.Storage{Stream: "ORDERS", MaxAge: time.Hour}}
	equal(t, "drift", w.provision(w.orders, audit), nil)
	equal(t, "maxAge", w.stream("ORDERS").CachedInfo().Config.MaxAge, time.Hour)
}

func TestShortDuplicateWindowIsDrift(t *testing.T) {
	w := newWorld(t)
	w.createStream(natsjs.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.*"}, Duplicates: time.Second})
	equal(t, "drift", w.provision(w.orders), []provider.Drift{{Resource: "stream ORDERS", Setting: "duplicateWindow", Want: "2m0s", Have: "1s"}})
}

func TestReadingWithoutCreationLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.publish("1")
	w.p = w.dial(noCreate)
	w.provision(w.orders)
	r := w.subscribe(w.p, w.group(ordered, func(s *provider.Subscription) { s.Group = "" }))
	r.expect("1")
	check(t, r.Close(w.ctx))
	equal(t, "history", w.history(w.orders), []string{"1"})
	equal(t, "letters", len(w.letters()), 0)
	check(t, w.p.DeleteDeadLetter(w.ctx, w.orders, w.letter("0a", "")))
	w.eventually("one stream and no consumer", func() bool {
		info, err := w.js.AccountInfo(w.ctx)
		return err == nil && info.Streams == 1 && info.Consumers == 0
	})
}

func TestMessageAboveAConsumersByteLimitIsReported(t *testing.T) {
	w := newWorld(t)
	large := strings.Repeat("x", 4000)
	w.publish(large)
	config := natsjs.ConsumerConfig{Durable: "billing", MaxRequestMaxBytes: 2000}
	_, err := w.js.CreateConsumer(w.ctx, "ORDERS", config)
	check(t, err)
	h := w.health()
	r := w.subscribe(w.p, w.group(h.watch))
	h.awaitFailing("consumer", "larger than the 2000 bytes")

	config.MaxRequestMaxBytes = 0
	_, err = w.js.UpdateConsumer(w.ctx, "ORDERS", config)
	check(t, err)
	r.expect(large)
	h.awaitWorking()
}

// The server ends such a request with no notice. A session that took it for open would wait, and then inspect the consumer.
func TestRequestThatEndsAtItsLastByteIsNotWaitedFor(t *testing.T) {
	w := newWorld(t)
	w.provision(w.orders)
	for _, body := range numbers(1, 3) {
		_, err := w.js.Publish(w.ctx, "orders.eu", []byte(body))
		check(t, err)
	}
	_, err := w.js.CreateConsumer(w.ctx, "ORDERS", natsjs.ConsumerConfig{Durable: "measure"})
	check(t, err)
	first, err := w.nc.RequestWithContext(w.ctx, "$JS.API.CONSUMER.MSG.NEXT.ORDERS.measure", nil)
	check(t, err)
	_, err = w.js.CreateConsumer(w.ctx, "ORDERS", natsjs.ConsumerConfig{Durable: "billing", MaxRequestMaxBytes: first.Size()})
	check(t, err)
	inspections, err := w.nc.SubscribeSync("$JS.API.CONSUMER.INFO.ORDERS.billing")
	check(t, err)
	check(t, w.nc.Flush())

	w.subscribe(w.p, w.group()).expect("1", "2", "3")
	check(t, w.nc.Flush())
	n, _, err := inspections.Pending()
	check(t, err)
	if n > 3 {
		t.Errorf("the consumer was inspected %d times, where joining takes two", n)
	}
}
