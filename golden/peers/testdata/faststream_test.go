package peers_test

import (
	"bufio"
	"context"
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/golden/peers/testdata/kafka2"
	"github.com/evgen-dev/evgen/golden/peers/testdata/kafka3"
	"github.com/evgen-dev/evgen/golden/peers/testdata/nats2"
	"github.com/evgen-dev/evgen/golden/peers/testdata/nats3"
	"github.com/evgen-dev/evgen/golden/peers/testdata/pubsub2"
	"github.com/evgen-dev/evgen/golden/peers/testdata/pubsub3"
	"github.com/evgen-dev/evgen/golden/peers/testdata/rabbit2"
	"github.com/evgen-dev/evgen/golden/peers/testdata/rabbit3"
	"github.com/evgen-dev/evgen/golden/peers/testdata/streams2"
	"github.com/evgen-dev/evgen/golden/peers/testdata/streams3"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
)

// startDesk runs the FastStream service until the test ends.
func startDesk(t *testing.T, broker, url string) {
	cmd := command(t, python, "desk.py", broker, "serve", url)
	input := must(cmd.StdinPipe())
	output := must(cmd.StdoutPipe())
	check(cmd.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait() // the end of the test's context may have killed it
	})
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the service printed %q: %v", line, err)
	}
}

func booking(seats int) string {
	return fmt.Sprintf(`{"id":"123e4567-e89b-12d3-a456-426614174000","seats":%d,"deck":"lower","departs":"2026-03-04T12:00:00.005+01:00","note":"世界"}`, seats)
}

// book sends bookings to the service, and expects a ticket for each. Tickets for an earlier test's are passed over.
func book[Booking, Ticket any](t *testing.T, send func(context.Context, Booking, ...bus.PublishOption) (bus.Receipt, error),
	tickets inbox[bus.Event[Ticket, bus.None, bus.None]], name string,
) {
	const bookings = 20
	want := map[string]string{}
	for seats := 1; seats <= bookings; seats++ {
		id := fmt.Sprint(name, seats)
		must(send(t.Context(), parse[Booking](booking(seats)), bus.WithCorrelationID(id)))
		want[id] = asJSON(parse[Ticket](fmt.Sprintf(`{"booking":%s,"fare":"%.2f"}`, booking(seats), 12.5*float64(seats))))
	}
	for len(want) > 0 {
		e := tickets.next(t)
		if ticket, ok := want[e.CorrelationID]; ok {
			equal(t, asJSON(e.Payload), ticket)
			delete(want, e.CorrelationID)
		}
	}
}

func TestFastStreamOnNATS(t *testing.T) {
	url := natstest.Run(t).URL()
	startDesk(t, "nats", url)
	t.Run("3.0", func(t *testing.T) {
		b := connect(t, nats3.Connect, nats3.ServerDevelopment.At(url))
		m := nats3.NewMirror(b, "three")
		book(t, m.SendBookingsMadeIssueSubscribeMessage, listen(t, b, m.OnTicketsIssuedPublisher), "three")
	})
	t.Run("2.6", func(t *testing.T) {
		b := connect(t, nats2.Connect, nats2.ServerDevelopment.At(url))
		m := nats2.NewMirror(b, "two")
		book(t, m.SendBookingsMadeIssueMessage, listen(t, b, m.OnSendTicketsIssuedPublisher), "two")
	})
}

// FastStream's name for a message differs from one document to the next, so it cannot tell what an event is.
func TestTwoOfFastStreamsDocumentsUnderstandEachOther(t *testing.T) {
	url := natstest.Run(t).URL()
	bookings := listen(t, connect(t, nats2.Connect, nats2.ServerDevelopment.At(url)), nats2.ReceiveBookingsMadeIssue)
	sender := nats3.NewMirror(connect(t, nats3.Connect, nats3.ServerDevelopment.At(url)), "three")
	must(sender.SendBookingsMadeIssueSubscribeMessage(t.Context(), parse[nats3.Booking](booking(3))))
	equal(t, bookings.next(t).Payload.Seats, 3)
}

func TestFastStreamOnKafka(t *testing.T) {
	startDesk(t, "kafka", kafka.Hosts()[0])
	t.Run("3.0", func(t *testing.T) {
		b := connect(t, kafka3.Connect, kafka3.ServerDevelopment.At(kafka.URL()))
		m := kafka3.NewMirror(b, "three")
		book(t, m.SendBookingsMadeIssueSubscribeMessage, listen(t, b, m.OnTicketsIssuedPublisher), "three")
	})
	t.Run("2.6", func(t *testing.T) {
		b := connect(t, kafka2.Connect, kafka2.ServerDevelopment.At(kafka.URL()))
		m := kafka2.NewMirror(b, "two")
		book(t, m.SendBookingsMadeIssueMessage, listen(t, b, m.OnSendTicketsIssuedPublisher), "two")
	})
}

func TestFastStreamOnRabbitMQ(t *testing.T) {
	server := must(amqptest.Start4())
	t.Cleanup(func() { server.Close() })
	startDesk(t, "rabbit", server.URL())
	t.Run("3.0", func(t *testing.T) {
		b := connect(t, rabbit3.Connect, rabbit3.ServerDevelopment.At(server.URL()))
		m := rabbit3.NewMirror(b, "three")
		book(t, m.SendDeskFerryIssueSubscribeMessage, listen(t, b, m.OnTicketsIssuedFerryPublisher), "three")
	})
	t.Run("2.6", func(t *testing.T) {
		b := connect(t, rabbit2.Connect, rabbit2.ServerDevelopment.At(server.URL()))
		m := rabbit2.NewMirror(b, "two")
		book(t, m.SendDeskFerryIssueMessage, listen(t, b, m.OnSendTicketsIssuedFerryPublisher), "two")
	})
}

func TestFastStreamOnRedisStreams(t *testing.T) {
	url := redistest.Run(t).URL()
	startDesk(t, "streams", url)
	t.Run("3.0", func(t *testing.T) {
		b := connect(t, streams3.Connect, streams3.ServerDevelopment.At(url))
		m := streams3.NewMirror(b, "three")
		book(t, m.SendBookingsMadeIssueSubscribeMessage, listen(t, b, m.OnTicketsIssuedPublisher), "three")
	})
	t.Run("2.6", func(t *testing.T) {
		b := connect(t, streams2.Connect, streams2.ServerDevelopment.At(url))
		m := streams2.NewMirror(b, "two")
		book(t, m.SendBookingsMadeIssueMessage, listen(t, b, m.OnSendTicketsIssuedPublisher), "two")
	})
}

func TestFastStreamOnRedisPubSub(t *testing.T) {
	url := redistest.Run(t).URL()
	startDesk(t, "pubsub", url)
	t.Run("3.0", func(t *testing.T) {
		b := connect(t, pubsub3.Connect, pubsub3.ServerDevelopment.At(url))
		m := pubsub3.NewMirror(b, "three")
		book(t, m.SendBookingsMadeIssueSubscribeMessage, listen(t, b, m.OnTicketsIssuedPublisher), "three")
	})
	t.Run("2.6", func(t *testing.T) {
		b := connect(t, pubsub2.Connect, pubsub2.ServerDevelopment.At(url))
		m := pubsub2.NewMirror(b, "two")
		book(t, m.SendBookingsMadeIssueMessage, listen(t, b, m.OnSendTicketsIssuedPublisher), "two")
	})
}
