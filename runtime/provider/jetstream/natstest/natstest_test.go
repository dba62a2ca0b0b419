package natstest_test

import (
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

func Example() {
	srv, err := natstest.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	fmt.Println(strings.HasPrefix(srv.URL(), "nats://127.0.0.1:"))
	// Output: true
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, srv *natstest.Server) jetstream.JetStream {
	t.Helper()
	nc, err := nats.Connect(srv.URL(), nats.NoReconnect())
	check(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	check(t, err)
	return js
}

func TestRestartKeepsPortAndStreams(t *testing.T) {
	srv := natstest.Run(t)
	_, err := connect(t, srv).CreateStream(t.Context(), jetstream.StreamConfig{Name: "KEPT"})
	check(t, err)
	check(t, srv.Restart())
	_, err = connect(t, srv).Stream(t.Context(), "KEPT")
	check(t, err)
}

func TestCloseRemovesOnlyItsOwnDirectory(t *testing.T) {
	temp, given := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	check(t, natstest.Run(t).Close())
	check(t, natstest.Run(t, natstest.WithStoreDir(given)).Close())
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if kept, _ := os.ReadDir(given); len(kept) == 0 {
		t.Error("the given directory was emptied")
	}
}

func TestPortInUse(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer l.Close()
	_, err = natstest.Start(func(o *server.Options) { o.Port = l.Addr().(*net.TCPAddr).Port })
	if err == nil || !strings.Contains(err.Error(), l.Addr().String()) {
		t.Fatalf("got %v, want an error that names the port", err)
	}
}
