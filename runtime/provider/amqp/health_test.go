package amqp_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

// monitor makes s report to the function that it returns, which waits for the next report of a kind about a part.
func monitor(t *testing.T, s *provider.Subscription) func(provider.StatusKind, string) error {
	reports := make(chan provider.Status, 1<<12)
	s.Monitor = func(status provider.Status) { reports <- status }
	return func(kind provider.StatusKind, part string) error {
		t.Helper()
		for ctx := rig.Context(t); ; {
			select {
			case status := <-reports:
				if status.Kind == kind && status.Part == part {
					return status.Err
				}
			case <-ctx.Done():
				t.Fatalf("gave up waiting for a report of kind %d about %q", kind, part)
			}
		}
	}
}

func TestDeletedQueueIsReported(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		p, other := clients(t, url)
		creating := rig.Group(onQueue(), "g")
		await := monitor(t, &creating)
		p.Read(creating)
		_, err := other.QueueDelete(creating.Channel.Address, false, false, false)
		rig.Must(t, err)
		if err := await(provider.StatusFailing, "connection"); !strings.Contains(err.Error(), "deleted") {
			t.Errorf("got %v", err)
		}
		rig.Must(t, await(provider.StatusWorking, "connection"))

		s := rig.Group(onQueue(), "g")
		await = monitor(t, &s)
		_, err = p.Provision(s.Channel)
		rig.Must(t, err)
		rig.Connect(t, url, withoutCreation).Read(s)
		_, err = other.QueueDelete(s.Channel.Address, false, false, false)
		rig.Must(t, err)
		if err := await(provider.StatusFailed, ""); !errors.Is(err, provider.ErrNoCreate) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOrderedConsumerWithNoPermissionIsReported(t *testing.T) {
	p, _ := both(t)
	s := rig.Group(&provider.Channel{Name: "c", Address: rig.Name()}, "billing.g")
	s.Ordered = true
	_, err := p.Provision(s.Channel, s)
	rig.Must(t, err)
	await := monitor(t, &s)
	rig.Connect(t, broker(t), as("shipping"), withoutCreation).Read(s)
	wantRefused(t, "the report", await(provider.StatusFailing, "queue"))
}

func TestConsumerTimeoutIsExplained(t *testing.T) {
	t.Parallel()
	server := rabbit4.require(t)
	// RabbitMQ otherwise looks for overdue acks once a minute.
	_, err := server.Ctl("eval", "application:set_env(rabbit, channel_tick_interval, 1000).")
	rig.Must(t, err)
	p, other := clients(t, server.URL())
	s := rig.Group(onQueue(), "g")
	_, err = other.QueueDeclare(s.Channel.Address, true, false, false, false, amqp091.Table{"x-consumer-timeout": 2000})
	rig.Must(t, err)
	await := monitor(t, &s)
	r := p.Read(s)
	p.Send(s.Channel, "slow")
	held := r.Next()
	if err := await(provider.StatusFailing, "connection"); !strings.Contains(err.Error(), "consumer_timeout") || held.Lease().Err() == nil {
		t.Errorf("got %v, with the lease at %v", err, held.Lease().Err())
	}
	r.Expect("slow")
}

func TestLettersCanBePurgedDuringAnAlarm(t *testing.T) {
	// Not parallel, since the alarm blocks every publisher.
	server := rabbit3.require(t)
	p := rig.Connect(t, server.URL())
	c := &provider.Channel{Name: "c", Address: rig.Name()}
	s := rig.Group(c, "g")
	p.StoreLetters(s, "purged", "kept")
	alarm := func(watermark string) {
		_, err := server.Ctl("set_vm_memory_high_watermark", watermark)
		rig.Must(t, err)
	}
	alarm("0")
	defer alarm("0.4")
	listed, err := letters(t, p, c, "")
	rig.Must(t, err)
	rig.Must(t, p.Store().DeleteDeadLetter(rig.Context(t), c, listed[0]))
	alarm("0.4")
	p.StoreLetters(s, "later")
	p.ExpectLetters(c, "kept", "later")
}
