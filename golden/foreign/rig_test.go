package foreign_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/evgen-dev/evgen/internal/registrytest"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// rig is a bus on kfake with a registry, and another program's clients of both.
type rig struct {
	*testing.T
	ctx      context.Context
	bus      *bus.Bus
	kafka    *kgo.Client
	registry *sr.Client
	header   sr.ConfluentHeader
	// outcomes has each handled payload, and the reason of each dead letter.
	outcomes chan any
}

func newRig(t *testing.T, d *bus.Document, server provider.Server, topic string) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	cluster := must(kafkatest.Start(kafkatest.Options{Partitions: 1}))
	t.Cleanup(cluster.Close)
	registry := registrytest.New(t)
	r := &rig{T: t, ctx: ctx, registry: must(sr.NewClient(sr.URLs(registry.URL))), outcomes: make(chan any, 16)}

	server.Bindings = provider.Bindings{kafkabinding.Server{SchemaRegistryURL: registry.URL}}
	r.bus = must(bus.Connect(ctx, d, server.At(cluster.URL()), bus.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))),
		bus.WithDeadLetterHandler(bus.DeadLetterFunc(func(_ context.Context, l *bus.DeadLetter) error { return r.note(l.Reason) }))))
	t.Cleanup(func() { check(r.bus.Close(ctx)) })
	r.kafka = must(kgo.NewClient(kgo.SeedBrokers(cluster.Hosts()...), kgo.ConsumeTopics(topic), kgo.DefaultProduceTopic(topic)))
	t.Cleanup(r.kafka.Close)
	return r
}

func (r *rig) note(outcome any) error {
	r.outcomes <- outcome
	return nil
}

func (r *rig) outcome() (v any) {
	r.Helper()
	select {
	case v = <-r.outcomes:
	case <-r.ctx.Done():
		r.Fatal("nothing was handled")
	}
	return v
}

func (r *rig) record() *kgo.Record {
	fetches := r.kafka.PollRecords(r.ctx, 1)
	check(fetches.Err())
	return fetches.Records()[0]
}

// schemaOf returns the registered schema whose id starts data, and what follows the id.
func (r *rig) schemaOf(data []byte, subject string) (sr.Schema, []byte) {
	r.Helper()
	id, rest, err := r.header.DecodeID(data)
	check(err)
	stored := must(r.registry.SchemaByVersion(r.ctx, subject, -1))
	equal(r.T, id, stored.ID)
	return stored.Schema, rest
}

// frame registers a schema as a stranger would, and returns the bytes that stand before its payloads.
func (r *rig) frame(s sr.Schema, indexes ...int) []byte {
	return must(r.header.AppendEncode(nil, must(r.registry.CreateSchema(r.ctx, "stranger-"+rand.Text(), s)).ID, indexes))
}

// produce sends a record with no envelope, and returns what became of it.
func (r *rig) produce(value []byte, headers ...kgo.RecordHeader) any {
	r.Helper()
	check(r.kafka.ProduceSync(r.ctx, &kgo.Record{Value: value, Headers: headers}).FirstErr())
	return r.outcome()
}
