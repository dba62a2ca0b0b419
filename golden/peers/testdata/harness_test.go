package peers_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

// patience is long, since it only ends a test that has failed.
const patience = 3 * time.Minute

var (
	home   = filepath.Join(os.Getenv("EVGEN_SERVERS"), "peers")
	python = filepath.Join(home, "venv/bin/python")
	kafka  *kafkatest.Apache
)

func TestMain(m *testing.M) {
	kafka = must(kafkatest.StartApache(kafkatest.ApacheOptions{}))
	defer kafka.Close()
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

type connectFunc func(context.Context, provider.Server, ...bus.Option) (*bus.Bus, error)

// connect returns a bus on which a dead letter fails the test.
func connect(t *testing.T, open connectFunc, server provider.Server, opts ...bus.Option) *bus.Bus {
	fail := bus.DeadLetterFunc(func(_ context.Context, letter *bus.DeadLetter) error {
		t.Errorf("dead letter: %s: %s", letter.Reason, letter.Error)
		return nil
	})
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	opts = append(opts, bus.WithLogger(logger), bus.WithDeadLetterHandler(fail), bus.WithPublishTimeout(patience))
	b := must(open(limited(t), server, opts...))
	t.Cleanup(func() { check(b.Close(context.Background())) })
	return b
}

// inbox holds the events that a handler was given.
type inbox[E any] chan E

// listen subscribes with a generated function such as OnCrossing.
func listen[E any](t *testing.T, b *bus.Bus, on func(func(context.Context, E) error, ...bus.SubscribeOption) bus.Subscription) inbox[E] {
	events := make(inbox[E], 1000)
	must(b.Subscribe(t.Context(), on(func(_ context.Context, e E) error {
		events <- e
		return nil
	})))
	return events
}

func (events inbox[E]) next(t *testing.T) E {
	t.Helper()
	for start := time.Now(); !t.Failed() && time.Since(start) < patience; {
		select {
		case e := <-events:
			return e
		case <-time.After(time.Second):
		}
	}
	t.Fatal("no event came")
	panic("unreachable")
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(limited(t), program, args...)
	cmd.Env = append(os.Environ(), "PYTHONUTF8=1")
	cmd.Stderr = t.Output()
	return cmd
}

// run returns the lines that a program prints.
func run(t *testing.T, program string, args ...string) []string {
	t.Helper()
	out, err := command(t, program, args...).Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}
