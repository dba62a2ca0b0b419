package otel

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"

	"github.com/evgen-dev/evgen/runtime/metrics"
)

// Observe reports a bus's counters as evgen.NAME at each collection, until the
// registration is ended. A nil provider stands for the global one.
func Observe(bus metrics.Source, meters metric.MeterProvider) (metric.Registration, error) {
	meter := newMeter(meters)
	var instruments [metrics.Counters]metric.Int64Observable
	var all []metric.Observable
	var failure error
	for c := range metrics.Counters {
		name := "evgen." + c.String()
		help := metric.WithDescription(c.Help())
		var err error
		if c.IsGauge() {
			instruments[c], err = meter.Int64ObservableUpDownCounter(name, help)
		} else {
			instruments[c], err = meter.Int64ObservableCounter(name, help)
		}
		all = append(all, instruments[c])
		failure = errors.Join(failure, err)
	}
	if failure != nil {
		return nil, fmt.Errorf("otel: %w", failure)
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for _, s := range bus.Metrics() {
			labels := metric.WithAttributes(present(channelKey.String(s.Channel), messageKey.String(s.Message), semconv.MessagingConsumerGroupName(s.Group))...)
			for c, n := range s.All() {
				o.ObserveInt64(instruments[c], n, labels)
			}
		}
		return nil
	}, all...)
}
