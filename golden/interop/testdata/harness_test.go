package interop

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
)

// patience bounds a wait. Only a failing test waits that long.
const patience = time.Minute

var (
	node      *amqptest.Server
	startNode = sync.OnceValue(func() (err error) {
		node, err = amqptest.Start()
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if node != nil {
		node.Close()
	}
}

func rabbit(t *testing.T) string {
	amqptest.Require(t, startNode())
	return node.URL()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// sent fails the test on a publish's error: sent(t)(publisher.Send(…)).
func sent(t *testing.T) func(bus.Receipt, error) bus.Receipt {
	return func(r bus.Receipt, err error) bus.Receipt {
		t.Helper()
		check(t, err)
		return r
	}
}

type connector func(context.Context, provider.Server, ...bus.Option) (*bus.Bus, error)

// connect takes the URL apart from the server, so that no test can reach the document's own host.
func connect(t *testing.T, generated connector, server provider.Server, url string, opts ...bus.Option) *bus.Bus {
	t.Helper()
	b, err := generated(t.Context(), server.At(url), opts...)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close(context.Background())) })
	return b
}

func start(t *testing.T, b *bus.Bus, subs ...bus.Subscription) {
	t.Helper()
	_, err := b.Subscribe(t.Context(), subs...)
	check(t, err)
}

// serve puts a WebSocket server and its bus on loopback, and returns its URL.
func serve(t *testing.T, b *bus.Bus, h http.Handler) string {
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	t.Cleanup(func() { check(t, b.Close(context.Background())) })
	return "ws" + strings.TrimPrefix(web.URL, "http")
}

// inbox collects what a handler is given.
type inbox[E any] chan E

func newInbox[E any]() inbox[E] { return make(inbox[E], 64) }

func (i inbox[E]) handle(_ context.Context, e E) error {
	i <- e
	return nil
}

func (i inbox[E]) next(t *testing.T) (e E) {
	t.Helper()
	select {
	case e = <-i:
	case <-time.After(patience):
		t.Fatal("no event came")
	}
	return e
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitLetter returns the bus's one dead letter.
func awaitLetter(t *testing.T, b *bus.Bus) *bus.DeadLetter {
	t.Helper()
	var letters []*bus.DeadLetter
	eventually(t, "a dead letter", func() bool {
		var err error
		letters, err = b.DeadLetters(bus.DeadLetterFilter{}).List(t.Context())
		check(t, err)
		return len(letters) > 0
	})
	equal(t, len(letters), 1)
	return letters[0]
}

// run runs a program of a Debian package, and returns what it printed.
func run(t *testing.T, debianPackage, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var problems bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Skipf("%v; install it, on Debian with `apt-get install %s`", err, debianPackage)
	} else if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &problems)
	}
	return strings.TrimSpace(string(out))
}

// mosquitto runs mosquitto_pub or mosquitto_sub against the server at url.
func mosquitto(t *testing.T, verb, url string, args ...string) string {
	t.Helper()
	port := url[strings.LastIndexByte(url, ':')+1:]
	return run(t, "mosquitto-clients", "mosquitto_"+verb, append([]string{"-h", "127.0.0.1", "-p", port}, args...)...)
}

// listen gives mosquitto_sub a session, and returns a function that prints the session's first message in a format.
func listen(t *testing.T, url, filter string) func(format string) string {
	args := []string{"-V", "5", "-c", "-x", "600", "-i", "listener", "-q", "2", "-t", filter}
	mosquitto(t, "sub", url, append(args, "-E")...)
	return func(format string) string { return mosquitto(t, "sub", url, append(args, "-C", "1", "-F", format)...) }
}

func amqpTool(t *testing.T, verb string, args ...string) string {
	t.Helper()
	return run(t, "amqp-tools", "amqp-"+verb, append([]string{"--url", rabbit(t)}, args...)...)
}

// socket is a WebSocket client of another library than evgen's.
type socket struct {
	*gorilla.Conn
	t *testing.T
}

func dialSocket(t *testing.T, url string, header http.Header) socket {
	t.Helper()
	conn, _, err := new(gorilla.Dialer).Dial(url, header)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetReadDeadline(time.Now().Add(patience)))
	return socket{conn, t}
}

func (s socket) say(text string) { check(s.t, s.WriteMessage(gorilla.TextMessage, []byte(text))) }

func (s socket) expect(want string) {
	s.t.Helper()
	kind, got, err := s.ReadMessage()
	check(s.t, err)
	equal(s.t, kind, gorilla.TextMessage)
	equal(s.t, string(got), want)
}
