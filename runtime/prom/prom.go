// Package prom gives a bus's counters to Prometheus. The host registers the
// collector and serves it.
package prom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/evgen-dev/evgen/runtime/metrics"
)

// NewCollector returns the collector of a bus. It reads the counters at each
// scrape and adds nothing to the cost of an event. To register several in one
// registry, tell them apart with [prometheus.WrapRegistererWith].
func NewCollector(bus metrics.Source) prometheus.Collector {
	c := &collector{
		source:  bus,
		publish: newLatency("publish", "Time from a publish call to the broker's acceptance."),
		handler: newLatency("handler", "Time of one attempt to handle an event, decoding included."),
	}
	for counter := range metrics.Counters {
		name := counter.String() + "_total"
		if counter.IsGauge() {
			name = counter.String()
		}
		c.counters[counter] = describe(name, counter.Help())
	}
	return c
}

type collector struct {
	source           metrics.Source
	counters         [metrics.Counters]*prometheus.Desc
	publish, handler latency
}

type latency struct{ histogram, max *prometheus.Desc }

func newLatency(name, help string) latency {
	return latency{describe(name+"_duration_seconds", help), describe(name+"_duration_max_seconds", "The longest "+name+" duration since the start.")}
}

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("evgen_"+name, help, []string{"channel", "message", "group"}, nil)
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range append(c.counters[:], c.publish.histogram, c.publish.max, c.handler.histogram, c.handler.max) {
		out <- d
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, s := range c.source.Metrics() {
		w := writer{out, []string{s.Channel, s.Message, s.Group}}
		for counter, n := range s.All() {
			kind := prometheus.CounterValue
			if counter.IsGauge() {
				kind = prometheus.GaugeValue
			}
			w.value(c.counters[counter], kind, float64(n))
		}
		if s.Has(metrics.Published) {
			w.latency(c.publish, s.PublishLatency)
		}
		if s.Has(metrics.Handled) {
			w.latency(c.handler, s.HandlerLatency)
		}
	}
}

// writer sends the metrics of one series. Their only possible fault, a label
// that is not UTF-8, becomes an error of the scrape.
type writer struct {
	out    chan<- prometheus.Metric
	labels []string
}

func (w writer) value(d *prometheus.Desc, kind prometheus.ValueType, value float64) {
	m, err := prometheus.NewConstMetric(d, kind, value, w.labels...)
	w.send(d, m, err)
}

func (w writer) latency(d latency, l metrics.Latency) {
	buckets := map[float64]uint64{}
	below := uint64(0)
	for i, n := range l.Buckets[:metrics.Buckets-1] {
		below += n
		buckets[metrics.BucketBound(i).Seconds()] = below
	}
	m, err := prometheus.NewConstHistogram(d.histogram, l.Count, l.Sum.Seconds(), buckets, w.labels...)
	w.send(d.histogram, m, err)
	w.value(d.max, prometheus.GaugeValue, l.Max.Seconds())
}

func (w writer) send(d *prometheus.Desc, m prometheus.Metric, err error) {
	if err != nil {
		m = prometheus.NewInvalidMetric(d, err)
	}
	w.out <- m
}
