package prom_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/prom"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func scrape(source metrics.Source) string {
	registry, page := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	registry.MustRegister(prom.NewCollector(source))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	return page.Body.String()
}

func Example() {
	ctx, b := context.Background(), bus.New(memory.New())
	defer b.Close(ctx)
	registry := prometheus.NewRegistry() // serve it with promhttp
	registry.MustRegister(prom.NewCollector(b))

	if _, err := bus.Define[string](bus.Def{Type: "note.written"}).Publish(ctx, b, "hello"); err != nil {
		log.Fatal(err)
	}
	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		fmt.Println(family.GetName())
	}
	// Output:
	// evgen_publish_duration_max_seconds
	// evgen_publish_duration_seconds
	// evgen_publish_errors_total
	// evgen_published_total
	// evgen_validation_errors_total
}

func wantLines(t *testing.T, page string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(page, line+"\n") {
			t.Fatalf("no line %s in\n%s", line, page)
		}
	}
}

func TestAKnownRun(t *testing.T) {
	b, note := bus.New(memory.New(), bus.WithLogger(slog.New(slog.DiscardHandler))), bus.Define[string](bus.Def{Type: "note.written", Address: "notes"})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	for _, text := range []string{"bad", "good"} {
		if _, err := note.Publish(ctx, b, text); err != nil {
			t.Fatal(err)
		}
	}
	err := b.Run(ctx, note.Subscribe("readers", func(_ context.Context, e bus.Event[string, bus.None, bus.None]) error {
		if e.Payload == "good" {
			return nil
		} else if e.Attempt == 3 {
			stop()
		}
		return errors.New("bad")
	}, bus.MaxDeliver(3), bus.Backoff(time.Millisecond)))
	if err != nil {
		t.Fatal(err)
	}
	const sent, got = `{channel="notes",group="",message="note.written"} `, `{channel="notes",group="readers",message="note.written"} `
	wantLines(t, scrape(b),
		"evgen_published_total"+sent+"2", "evgen_publish_errors_total"+sent+"0", "evgen_publish_duration_seconds_count"+sent+"2",
		"evgen_handled_total"+got+"1", "evgen_retried_total"+got+"2", "evgen_dead_letters_total"+got+"1", "evgen_skipped_total"+got+"0",
		"evgen_in_flight"+got+"0", "evgen_handler_duration_seconds_count"+got+"4", "# TYPE evgen_in_flight gauge",
		`evgen_unsubscribes_total{channel="notes",group="readers",message=""} 1`)
}

type fixed struct{ metrics.Registry }

func (f *fixed) Metrics() metrics.Snapshot { return f.Snapshot() }

func TestEveryCounterAndBucketIsExported(t *testing.T) {
	var source fixed
	series, labels := source.Series(metrics.Labels{Channel: "c", Message: "m", Group: "g"}), `{channel="c",group="g",message="m"`
	var lines []string
	for c := range metrics.Counters {
		series.Add(c, int64(c)+1)
		gauges := strings.NewReplacer("in_flight_total", "in_flight", "paused_total", "paused", "waiting_total", "waiting",
			"backlog_total", "backlog", "seconds_total", "seconds", "refused_total", "refused")
		lines = append(lines, gauges.Replace(fmt.Sprintf("evgen_%s_total%s} %d", c, labels, c+1)))
	}
	for _, d := range []time.Duration{time.Microsecond, 20 * time.Microsecond, time.Minute} {
		series.HandlerLatency.Observe(d)
	}
	bucket := "evgen_handler_duration_seconds_bucket" + labels + ",le="
	wantLines(t, scrape(&source), append(lines, bucket+`"1.6383e-05"} 1`, bucket+`"3.2767e-05"} 2`, bucket+`"17.179869183"} 2`, bucket+`"+Inf"} 3`,
		"evgen_handler_duration_seconds_sum"+labels+"} 60.000021", "evgen_handler_duration_max_seconds"+labels+"} 60")...)
	if problems, err := testutil.CollectAndLint(prom.NewCollector(&source)); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", problems, err)
	}
}
