package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
)

// shop is everything that the triggers lead to. It implements orders.SinkHandlers, so the build fails when the trigger
// file names a handler that is not here.
type shop struct {
	lines chan string
	awake atomic.Bool
}

// RecordPayment gets the payment decrypted and typed.
func (s *shop) RecordPayment(_ context.Context, e orders.PaymentCompletedEvent) error {
	if card, ok := e.Payload.Method.Value.(*orders.Card); ok {
		s.lines <- "payments: recorded the card ending in " + card.Last4
	}
	return nil
}

// ParkForWarehouse gets what the warehouse would not take.
func (s *shop) ParkForWarehouse(_ context.Context, l *bus.DeadLetter) error {
	s.lines <- fmt.Sprintf("warehouse: %s is parked (%s)", l.Type, l.Reason)
	return nil
}

func (s *shop) audit(_ context.Context, e orders.AuditOrderCreatedEvent) error {
	s.lines <- fmt.Sprintf("audit: a copy of an order for %.0f %s", e.Payload.Total, e.Payload.Currency)
	return nil
}

// ServeHTTP is the warehouse. It is busy at first, which is retried, and it refuses cancellations, which is not.
func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	eventType := r.Header.Get("Ce-Type")
	status := http.StatusAccepted
	if !s.awake.Swap(true) {
		status = http.StatusServiceUnavailable
	} else if eventType == "order.cancelled" {
		status = http.StatusGone
	}
	s.lines <- fmt.Sprintf("warehouse: %s got %d", eventType, status)
	w.WriteHeader(status)
}

// print waits for n lines. Triggers run side by side, so it sorts the lines by their first word.
func (s *shop) print(ctx context.Context, out io.Writer, n int) error {
	var lines []string
	for len(lines) < n {
		select {
		case line := <-s.lines:
			lines = append(lines, line)
		case <-ctx.Done():
			return fmt.Errorf("after %q: %w", lines, ctx.Err())
		}
	}
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}
