package live

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	_ "github.com/evgen-dev/evgen/runtime/provider/memory"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// strictListener fails a test on anything but a valid event of the mock's.
type strictListener struct {
	t    *testing.T
	sent *atomic.Int64
}

func (l strictListener) Sent(e Event) {
	l.sent.Add(1)
	if e.Status != Valid {
		l.t.Errorf("sent %s: %s", e.Type, e.Error)
	}
}
func (l strictListener) Received(e Event) {
	l.t.Errorf("took its own %s on %s for the application's", e.Type, e.Channel)
}
func (l strictListener) Failed(err error) { l.t.Error(err) }

// TestMockOnPublicDocuments sends, on a broker in memory, an event of all that each application receives.
// A consumer must then take it for the message that it is, unless another at its address has the same name.
func TestMockOnPublicDocuments(t *testing.T) {
	const corpus = "../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(corpus, "index.tsv"))
	if err != nil {
		t.Skip("no ../shared folder with public documents")
	}
	var sent atomic.Int64
	for line := range strings.Lines(string(index)) {
		row := strings.Split(line, "\t")
		if row[2] == "valid" {
			t.Run(row[0], func(t *testing.T) { sendAll(t, filepath.Join(corpus, row[0], row[1]), &sent) })
		}
	}
	t.Logf("%d events", sent.Load())
	if sent.Load() == 0 {
		t.Error("nothing was sent")
	}
}

func sendAll(t *testing.T, path string, sent *atomic.Int64) {
	doc := Load(path, spec.Options{}, new(diag.List))
	server := bus.URL("memory://" + strings.ReplaceAll(filepath.Base(t.Name()), "_", "-"))
	channels, err := doc.Channels(server, "")
	if err != nil {
		return // no channel has an address
	}
	mock, err := doc.NewMock(MockConfig{Channels: channels})
	if errors.Is(err, errNothingToMock) {
		return // package sample shows that its messages have no value
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range mock.targets {
		target.reply = nil // nobody would answer
	}
	s, err := doc.Connect(t.Context(), Publishing, server, crypto.Generate(), append(mock.BusOptions(), bus.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close(t.Context())
	s.bus.Tap(func(_ context.Context, raw *bus.RawEvent) {
		hasNamesake := func(c *Channel) bool {
			return c.matches(raw.Address) && slices.ContainsFunc(c.Messages, func(m bus.Message) bool { return m != raw.Message && m.Name() == raw.Type })
		}
		if slices.ContainsFunc(channels, hasNamesake) {
			return
		}
		if read, err := s.bus.Examine(raw.Channel, raw.Wire); err != nil || read.Message != raw.Message {
			t.Errorf("%s on %s is not read as such: %v", raw.Type, raw.Address, err)
		}
	})
	if err := mock.Start(t.Context(), s, strictListener{t, sent}); err != nil {
		t.Fatal(err)
	}
	mock.Send(t.Context(), 1e9, uint64(len(mock.targets)))
}
