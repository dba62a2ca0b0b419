package outbox_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	_ "github.com/evgen-dev/evgen/runtime/provider/http"
)

// Webhooks are sent one at a time, and the receiver never answers the first.
func TestAnEventThatTimesOutRefusesNoOther(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if strings.Contains(string(body), "stuck") {
			<-request.Context().Done()
		}
	}))
	defer receiver.Close()
	r := newRig(t, outbox.SQLite, onSQLite)
	r.exec(r.driver.Pool(), "CREATE TRIGGER t_log AFTER INSERT ON t_outbox_refused BEGIN INSERT INTO t_effects VALUES (new.event_id, 1); END")
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	r.bus = must(bus.Connect(t.Context(), changed.Channel.Document(), bus.URL(receiver.URL), bus.WithLogger(log), bus.WithPublishTimeout(2*time.Second)))
	defer func() { r.ok(r.bus.Close(t.Context())) }()
	stuck := r.write("stuck", 1)
	for _, key := range []string{"a", "b", "a", "c"} {
		r.write(key, 1)
	}
	r.start(r.bus, r.box.Relay())
	r.await("the healthy events", func() bool { return r.rows("outbox") == 1 && r.rows("effects") > 0 })
	if n := r.number(r.driver.Pool(), "SELECT count(*) FROM t_effects WHERE name <> '"+stuck+"'"); n > 0 {
		t.Errorf("%d healthy events were listed as refused", n)
	}
}
