package mqtt

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

// slowRetainer is a broker that, like RabbitMQ, passes a message on and only then retains it.
type slowRetainer struct {
	mu          sync.Mutex
	retained    map[string][]byte
	subscribers map[string][]*serviceConn
}

// slowRetainerWire is one connection to it.
type slowRetainerWire struct {
	wire
	broker *slowRetainer
	conn   *serviceConn
	// beforePassing and beforeRetaining run before the two steps of a retained message.
	beforePassing, beforeRetaining func()
}

func (w *slowRetainerWire) send(_ context.Context, p *packet) (receipt, error) {
	b := w.broker
	if p.retain {
		w.beforePassing()
	}
	b.mu.Lock()
	for _, s := range b.subscribers[p.Address] {
		s.receive(newPacket(p.Address, p.Body, false))
	}
	b.mu.Unlock()
	if p.retain {
		w.beforeRetaining()
		b.mu.Lock()
		b.retained[p.Address] = p.Body
		b.mu.Unlock()
	}
	return noReceipt, nil
}

func (w *slowRetainerWire) subscribe(_ context.Context, filters []filter) ([]byte, error) {
	b := w.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range filters {
		if !slices.Contains(b.subscribers[f.topic], w.conn) {
			b.subscribers[f.topic] = append(b.subscribers[f.topic], w.conn)
		}
		if body := b.retained[f.topic]; body != nil {
			w.conn.receive(newPacket(f.topic, body, true))
		}
	}
	return make([]byte, len(filters)), nil
}

func TestWriterThatStartsBeforeAnothersSetIsRetainedKeepsIt(t *testing.T) {
	t.Parallel()
	ctx := rig.Context(t)
	c := rig.Connect(t, mqtttest.Run(t).URL()).Provider.(*client)
	broker := &slowRetainer{retained: map[string][]byte{}, subscribers: map[string][]*serviceConn{}}
	connect := func(beforePassing, beforeRetaining func()) *serviceConn {
		s, err := c.connectService(ctx, "g")
		rig.Must(t, err)
		t.Cleanup(func() { s.close(ctx) })
		s.wire = &slowRetainerWire{
			wire: s.wire, broker: broker, conn: s,
			beforePassing: sync.OnceFunc(beforePassing), beforeRetaining: sync.OnceFunc(beforeRetaining),
		}
		rig.Must(t, s.subscribe(ctx, filter{topic: s.markerTopic}))
		return s
	}

	// The late writer reads while the early one's set is on its way, and writes after that one has finished.
	lateHasRead := make(chan struct{})
	earlyHasFinished := make(chan struct{})
	lateResult := make(chan error, 1)
	late := connect(func() {
		close(lateHasRead)
		<-earlyHasFinished
	}, func() {})
	early := connect(func() {}, func() {
		go func() { lateResult <- late.updateSet(ctx, "set", "late", true) }()
		<-lateHasRead
	})
	rig.Must(t, early.updateSet(ctx, "set", "early", true))
	close(earlyHasFinished)
	rig.Must(t, <-lateResult)
	if got := decodeSet(broker.retained["set"]); !slices.Equal(got, []string{"early", "late"}) {
		t.Errorf("the set is %q", got)
	}
}
