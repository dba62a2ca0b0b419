package mqtt_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

// health keeps what a monitor was told, as the bus does.
type health struct {
	mu      sync.Mutex
	failing map[string]error
	failed  error
}

func monitored(s *provider.Subscription) *health {
	h := &health{failing: map[string]error{}}
	s.Monitor = func(status provider.Status) {
		h.mu.Lock()
		defer h.mu.Unlock()
		switch status.Kind {
		case provider.StatusFailing:
			h.failing[status.Part] = status.Err
		case provider.StatusFailed:
			h.failed = status.Err
		default:
			delete(h.failing, status.Part)
		}
	}
	return h
}

func (h *health) isFailing() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.failing) > 0
}

func (h *health) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failed
}

func TestOutageIsReportedAndCredentialsAreRenewed(t *testing.T) {
	t.Parallel()
	passwords := file(t, "ada:secret\n")
	daemon.Require(t, exec.Command("mosquitto_passwd", "-U", passwords).Run())
	server := mqtttest.Run(t, "allow_anonymous false", "password_file "+passwords)
	var password atomic.Value
	password.Store("secret")
	var refusals atomic.Int64
	p := rig.Connect(t, server.URL(), func(c *provider.Config) {
		c.RenewCredentials = func(context.Context) (provider.Credentials, error) {
			current := password.Load().(string)
			if current == "expired" {
				refusals.Add(1)
			}
			return provider.Credentials{User: "ada", Token: current}, nil
		}
	})
	c := plainChannel()
	group, observer := rig.Group(c, "g"), rig.Group(c, "")
	groupHealth, observerHealth := monitored(&group), monitored(&observer)
	r := p.Read(group)
	p.Read(observer)

	password.Store("expired")
	rig.Must(t, server.Restart())
	rig.Eventually(t, "the reports", func() bool { return refusals.Load() > 3 && groupHealth.isFailing() && observerHealth.isFailing() })
	password.Store("secret")
	rig.Eventually(t, "the recovery", func() bool { return !groupHealth.isFailing() && !observerHealth.isFailing() })
	p.Send(c, "again")
	r.Expect("again")
}

func TestLostSessionEndsAConsumerThatMayNotCreateOne(t *testing.T) {
	t.Parallel()
	server := mqtttest.Run(t, "persistence false")
	s := rig.Group(plainChannel(), "g")
	_, err := rig.Connect(t, server.URL()).Provision(s.Channel, s)
	rig.Must(t, err)
	h := monitored(&s)
	rig.Connect(t, server.URL(), func(c *provider.Config) { c.NoCreate = true }).Read(s)
	rig.Must(t, server.Restart())
	rig.Eventually(t, "the failure", func() bool { return errors.Is(h.failure(), provider.ErrNoCreate) })
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(s string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), s)
}

func TestSessionThatExpiredWhileAwayIsLogged(t *testing.T) {
	t.Parallel()
	var log logBuffer
	p := rig.Connect(t, mqtttest.Run(t).URL(), withBinding(mqttbinding.Server{SessionExpiry: time.Second}),
		func(c *provider.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	const lost = "no longer has the group's session"
	s := rig.Group(plainChannel(), "g")
	p.Read(s).Close()
	if log.count(lost) > 0 {
		t.Fatal("a first start is taken for a loss")
	}
	rig.Eventually(t, "a start to find the session gone", func() bool {
		time.Sleep(3 * time.Second)
		p.Read(s).Close()
		return log.count(lost) == 1
	})
	rig.Eventually(t, "provisioning to find the session gone", func() bool {
		time.Sleep(3 * time.Second)
		_, err := p.Provision(s.Channel, s)
		rig.Must(t, err)
		return log.count(lost) == 2
	})
}

func TestZeroSessionExpiryDrainsTheSessionAndEndsIt(t *testing.T) {
	t.Parallel()
	url := mqtttest.Run(t).URL()
	p := rig.Connect(t, url)
	s := rig.Group(plainChannel(), "g")
	p.Read(s).Close()
	p.Send(s.Channel, "kept for ever")

	zero := rig.Connect(t, url, withBinding(mqttbinding.Server{SessionEndsOnDisconnect: true, NoKeepAlive: true}))
	_, err := zero.Provision(s.Channel, s)
	rig.Must(t, err)
	r := zero.Read(s)
	r.Expect("kept for ever")
	r.Close()
	p.Send(s.Channel, "while away")
	r = zero.Read(s)
	p.Send(s.Channel, "since")
	r.Expect("since")
}

func TestReadingLeavesNothingBehind(t *testing.T) {
	eachVersion(t, []string{"sys_interval 1"}, func(t *testing.T, url string) {
		reader, err := rig.Dial(t, url, func(c *provider.Config) { c.NoCreate = true })
		rig.Must(t, err)
		ctx := rig.Context(t)
		s := rig.Group(plainChannel(), "g")
		_, err = reader.(provider.Provisioner).Provision(ctx, provider.Topology{Channels: []*provider.Channel{s.Channel}, Groups: []provider.Subscription{s}})
		rig.Must(t, err)
		tail, err := reader.Subscribe(ctx, rig.Group(s.Channel, ""), func(provider.Delivery) {})
		rig.Must(t, err)
		for _, err := range reader.(provider.DeadLetterStore).DeadLetters(ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{s.Channel}}) {
			t.Errorf("listing: %v", err)
		}
		rig.Must(t, errors.Join(tail.Close(ctx), reader.Close(ctx)))

		// Mosquitto retains its figures. The one client is the connection that reads them.
		rig.Eventually(t, "the broker to have no other client or session", func() bool {
			port := url[strings.LastIndexByte(url, ':')+1 : strings.IndexByte(url, '?')]
			out, err := exec.Command("mosquitto_sub", "-h", "127.0.0.1", "-p", port, "-t", "$SYS/broker/clients/total", "-t", "#", "-v", "-W", "2").Output()
			if errors.Is(err, exec.ErrNotFound) {
				daemon.Require(t, err)
			}
			return strings.HasSuffix(string(out), "total 1\n") && !strings.Contains(string(out), "evgen/")
		})
	})
}
