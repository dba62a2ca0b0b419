package jetstream_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

// admits checks that the server takes a client set up by right, and not one set up by wrong.
func admits(t *testing.T, srv *natstest.Server, right, wrong func(*provider.Config)) {
	t.Helper()
	if _, err := tryDial(t.Context(), srv.URL(), wrong); err == nil || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v, want a refusal that quotes no secret", err)
	}
	p := dial(t, srv.URL(), right)
	check(t, errors.Join(p.Ping(t.Context()), p.Close(t.Context())))
}

func credentials(c provider.Credentials) func(*provider.Config) {
	return func(config *provider.Config) { config.Credentials = c }
}

func TestUserAndToken(t *testing.T) {
	admits(t, natstest.Run(t, func(o *server.Options) { o.Username, o.Password = "app", "secret" }),
		credentials(provider.Credentials{User: "app", Password: "secret"}), credentials(provider.Credentials{User: "app", Password: "secret2"}))
	admits(t, natstest.Run(t, func(o *server.Options) { o.Authorization = "secret" }),
		credentials(provider.Credentials{Token: "secret"}), credentials(provider.Credentials{Token: "secret2"}))
	admits(t, natstest.Run(t, func(o *server.Options) { o.Authorization = "secret" }),
		credentials(provider.Credentials{User: "secret"}), credentials(provider.Credentials{User: "secret2"}))
}

func TestCredentialsFile(t *testing.T) {
	key := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		check(t, err)
		public, err := pair.PublicKey()
		check(t, err)
		return pair, public
	}
	operator, operatorID := key(nkeys.CreateOperator)
	account, accountID := key(nkeys.CreateAccount)
	user, userID := key(nkeys.CreateUser)
	accountToken, err := jwt.NewAccountClaims(accountID).Encode(operator)
	check(t, err)
	userToken, err := jwt.NewUserClaims(userID).Encode(account)
	check(t, err)
	seed, err := user.Seed()
	check(t, err)
	content, err := jwt.FormatUserConfig(userToken, seed)
	check(t, err)
	file, resolver := filepath.Join(t.TempDir(), "app.creds"), &server.MemAccResolver{}
	check(t, errors.Join(os.WriteFile(file, content, 0o600), resolver.Store(accountID, accountToken)))

	srv := natstest.Run(t, func(o *server.Options) {
		o.JetStream, o.TrustedKeys, o.AccountResolver = false, []string{operatorID}, resolver
	})
	admits(t, srv, credentials(provider.Credentials{File: file}), credentials(provider.Credentials{}))
}

func TestTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil) // only for its certificate
	defer web.Close()
	srv := natstest.Run(t, func(o *server.Options) {
		o.TLSConfig, o.TLSTimeout = &tls.Config{Certificates: web.TLS.Certificates}, deadline.Seconds()
	})
	trust := func(c *provider.Config) { c.TLS = web.Client().Transport.(*http.Transport).TLSClientConfig }
	admits(t, srv, trust, func(*provider.Config) {})

	// A document that asks for TLS never gets a plain connection.
	admits(t, natstest.Run(t), func(*provider.Config) {}, func(c *provider.Config) { c.Server.Protocol = "tls" })
}

func TestDialTriesEveryHostAndHonoursItsContext(t *testing.T) {
	down, up := natstest.Run(t), natstest.Run(t)
	down.Stop()
	p := dial(t, down.URL(), func(c *provider.Config) { c.Hosts = append(c.Hosts, strings.TrimPrefix(up.URL(), "nats://")) })
	check(t, p.Close(t.Context()))

	mute, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer mute.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := tryDial(ctx, "nats://"+mute.Addr().String()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCoreNeedsNoJetStream(t *testing.T) {
	w := newWorld(t, func(o *server.Options) { o.JetStream = false })
	_, err := w.p.Provision(w.ctx, topology(w.orders))
	wantError(t, err, "JetStream")

	w.orders.Transient = true
	w.provision(w.orders)
	r := w.subscribe(w.p, w.group())
	w.publish("1", "2")
	r.expect("1", "2")
}

func TestReplyCannotReachTheServersAPI(t *testing.T) {
	w := newWorld(t)
	w.provision(w.orders)
	peers := strings.Replace(w.p.PeerChannel(w.group()).Address, "{peer}", "all", 1)
	for _, address := range []string{"$JS.API.STREAM.INFO.ORDERS", "_EVGEN.ORDERS.lease.billing", peers} {
		_, err := w.p.Publish(w.ctx, &provider.Outgoing{Reply: true, Message: provider.Message{Address: address}})
		wantError(t, err, "reserved")
	}
}

func TestCloseLeavesTheCallersConnectionOpen(t *testing.T) {
	w := newWorld(t)
	p, err := newQuiet(w.nc)
	check(t, err)
	w.subscribe(p, w.group(ordered))
	check(t, errors.Join(p.Close(w.ctx), w.nc.Flush()))
	if _, err := p.Publish(w.ctx, w.message("1")); !errors.Is(err, provider.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

// held is a dialer that, once it is told to, answers no more.
type held struct {
	dialing chan struct{}
	until   atomic.Pointer[context.Context]
}

func (h *held) Dial(network, address string) (net.Conn, error) {
	if ctx := h.until.Load(); ctx != nil {
		select {
		case h.dialing <- struct{}{}:
		default:
		}
		<-(*ctx).Done()
	}
	return net.Dial(network, address)
}

func TestDeadlinesHoldWhileTheClientDials(t *testing.T) {
	w := newWorld(t)
	dialer := &held{dialing: make(chan struct{}, 1)}
	nc, err := nats.Connect(w.srv.URL(), nats.SetCustomDialer(dialer), nats.ReconnectWait(time.Second))
	check(t, err)
	defer nc.Close()
	p, err := newQuiet(nc)
	check(t, err)
	silence, end := context.WithCancel(w.ctx)
	defer end()
	dialer.until.Store(&silence)
	w.srv.Stop()
	<-dialer.dialing

	ctx, cancel := context.WithTimeout(w.ctx, 50*time.Millisecond)
	defer cancel()
	_, err = p.Publish(ctx, w.message("1"))
	if !errors.Is(err, context.DeadlineExceeded) || p.Ping(w.ctx) == nil || p.Close(ctx) == nil || silence.Err() != nil {
		t.Errorf("a call waited for the dial; the publish returned %v", err)
	}
}

func TestDeadlineOfABatchHoldsWhileTheClientDials(t *testing.T) {
	w := newWorld(t)
	var reconnecting, gaveUp atomic.Bool
	dialing := make(chan struct{}, 1)
	finished := make(chan struct{})
	defer close(finished)
	p := w.dial(func(c *provider.Config) {
		c.RenewCredentials = func(ctx context.Context) (provider.Credentials, error) {
			if reconnecting.CompareAndSwap(true, false) {
				dialing <- struct{}{}
				select {
				case <-finished:
				case <-ctx.Done():
					gaveUp.Store(true)
				}
			}
			return provider.Credentials{}, nil
		}
	})
	h := w.health()
	w.subscribe(p, w.group(transient, h.watch))
	w.srv.Stop()
	h.awaitFailing("connection", "disconnected")
	reconnecting.Store(true)
	<-dialing

	ctx, cancel := context.WithTimeout(w.ctx, 50*time.Millisecond)
	defer cancel()
	err := p.PublishBatch(ctx, []provider.Outgoing{*w.message("1"), *w.message("2")})[0].Err
	if !errors.Is(err, context.DeadlineExceeded) || gaveUp.Load() {
		t.Errorf("the batch waited for the dial, and returned %v", err)
	}
}

func TestCredentialsAreAskedAtEachConnection(t *testing.T) {
	var token atomic.Value
	token.Store("first")
	w := newWorld(t, func(o *server.Options) { o.CustomClientAuthentication = tokenCheck{&token} })
	var broken atomic.Bool
	p := w.dial(func(c *provider.Config) {
		c.RenewCredentials = func(context.Context) (provider.Credentials, error) {
			if broken.Load() {
				return provider.Credentials{}, errors.New("the vault is sealed")
			}
			return provider.Credentials{Token: token.Load().(string)}, nil
		}
	})
	h := w.health()
	w.subscribe(p, w.group(transient, h.watch))
	broken.Store(true)
	token.Store("second")
	check(t, w.srv.Restart())
	h.awaitFailing("connection", "the vault is sealed")
	broken.Store(false)
	h.awaitWorking()
}

// tokenCheck refuses a token that is out of date. The test's own clients have none.
type tokenCheck struct{ current *atomic.Value }

func (c tokenCheck) Check(client server.ClientAuthentication) bool {
	token := client.GetOpts().Token
	return token == "" || token == c.current.Load()
}

func TestSecuritySchemes(t *testing.T) {
	srv := natstest.Run(t, users(&server.User{Username: "app", Password: "secret"}))
	scheme := func(s provider.SecurityScheme) func(*provider.Config) {
		return func(c *provider.Config) { c.Server.Security = []provider.SecurityScheme{s} }
	}
	for _, unmet := range []string{"scramSha256", "gssapi", "X509"} {
		_, err := tryDial(t.Context(), srv.URL(), as("app"), scheme(provider.SecurityScheme{Type: unmet}))
		wantError(t, err, unmet)
		equal(t, "unsupported", errors.Is(err, provider.ErrUnsupported), true)
	}
	p := dial(t, srv.URL(), credentials(provider.Credentials{User: "app", Token: "secret"}), scheme(provider.SecurityScheme{Type: "apiKey", In: "password"}))
	check(t, p.Close(t.Context()))
}
