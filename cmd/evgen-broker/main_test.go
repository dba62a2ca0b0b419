package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/evgen-dev/evgen/runtime/bus"
	_ "github.com/evgen-dev/evgen/runtime/provider/jetstream"
	_ "github.com/evgen-dev/evgen/runtime/provider/kafka"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"evgen-broker": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }

// start runs a broker on a free port, and returns its URL and what stops it.
func start(t *testing.T, args ...string) (url string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, append(args, "--listen", ":0"), stdout, t.Output())
		stdout.CloseWithError(err)
		done <- err
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "listening on ")), func() {
		cancel()
		check(t, <-done)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEventsOutliveARunOnlyWithAStore(t *testing.T) {
	greeted := bus.Define[string](bus.Def{Type: "greeted"})
	// publishOne runs a broker for one publish, and returns how many events it then holds.
	publishOne := func(t *testing.T, args ...string) uint64 {
		url, stop := start(t, args...)
		defer stop()
		if !strings.HasPrefix(url, args[0]+"://127.0.0.1:") {
			t.Fatalf("with no host, it listens on %s", url)
		}
		b, err := bus.Connect(t.Context(), greeted.Channel.Document(), bus.URL(url))
		check(t, err)
		defer b.Close(t.Context())
		_, err = greeted.Publish(t.Context(), b, "hello")
		check(t, err)
		stats, err := b.Stats(t.Context())
		check(t, err)
		return stats.Channels[greeted.Channel.Spec.Name].Messages
	}
	for name := range kinds {
		t.Run(name, func(t *testing.T) {
			publishOne(t, name)
			if held := publishOne(t, name); held != 1 {
				t.Errorf("with no store, it holds %d events", held)
			}
			store := t.TempDir()
			publishOne(t, name, "--store", store)
			if held := publishOne(t, name, "--store", store); held != 2 {
				t.Errorf("with a store, it holds %d events", held)
			}
		})
	}
}

func TestAPortInUseIsNamed(t *testing.T) {
	url, stop := start(t)
	defer stop()
	address := strings.TrimPrefix(url, "nats://")
	for name := range kinds {
		err := run(t.Context(), []string{name, "--listen", address}, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), address+" is in use") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheRegistryKeepsSchemas(t *testing.T) {
	address, err := resolve(":0")
	check(t, err)
	url, stop, err := startRegistry(address, "")
	check(t, err)
	defer func() { check(t, stop()) }()
	client, err := sr.NewClient(sr.URLs(url))
	check(t, err)
	created, err := client.CreateSchema(t.Context(), "notes-value", sr.Schema{Schema: `"string"`})
	check(t, err)
	if read, err := client.SchemaByID(t.Context(), created.ID); err != nil || read.Schema != `"string"` {
		t.Errorf("got %q, %v", read.Schema, err)
	}
}
