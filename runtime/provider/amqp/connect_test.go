package amqp_test

import (
	"context"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

func TestCredentialsAreRenewedForEachConnection(t *testing.T) {
	t.Parallel()
	var password atomic.Value
	password.Store("secret")
	p := rig.Connect(t, broker(t), func(c *provider.Config) {
		c.Credentials = provider.Credentials{User: "billing", Password: "expired"}
		c.RenewCredentials = func(context.Context) (provider.Credentials, error) {
			return provider.Credentials{User: "billing", Password: password.Load().(string)}, nil
		}
	})
	s := rig.Group(&provider.Channel{Name: "c", Address: rig.Name()}, "billing.g")
	p.Read(s)
	password.Store("revoked")
	if _, err := p.TryRead(s); err == nil || !strings.Contains(err.Error(), "password") {
		t.Errorf("a connection after the password changed: got %v", err)
	}
}

func TestSecuritySchemes(t *testing.T) {
	t.Parallel()
	dial := func(scheme provider.SecurityScheme, secrets provider.Credentials) error {
		p, err := rig.Dial(t, broker(t), func(c *provider.Config) {
			c.Server.Security = []provider.SecurityScheme{scheme}
			c.Credentials = secrets
		})
		if err != nil {
			return err
		}
		return p.Close(rig.Context(t))
	}
	password := provider.Credentials{User: "billing", Password: "secret"}
	for _, unmet := range []string{"scramSha256", "gssapi", "X509", "httpApiKey"} {
		if err := dial(provider.SecurityScheme{Type: unmet}, password); !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("%s: got %v", unmet, err)
		}
	}
	rig.Must(t, dial(provider.SecurityScheme{Type: "userPassword"}, password))
	rig.Must(t, dial(provider.SecurityScheme{Type: "apiKey", In: "password"}, provider.Credentials{User: "billing", Token: "secret"}))
	rig.Must(t, dial(provider.SecurityScheme{Type: "apiKey", In: "user"}, provider.Credentials{Token: "billing", Password: "secret"}))
}

func TestURLQuery(t *testing.T) {
	t.Parallel()
	server := rabbit3.require(t)
	var log strings.Builder
	name := rig.Name()
	rig.Connect(t, server.URL()+"?heartbeat=7&auth_mechanism=amqplain&connection_timeout=60000&locale=xx", func(c *provider.Config) {
		c.Application = name
		c.Logger = slog.New(slog.NewTextHandler(&log, nil))
	})
	if !strings.Contains(log.String(), "parameter=locale") {
		t.Errorf("a parameter with no effect logged %q", log.String())
	}
	rig.Eventually(t, "a connection with the query's settings", func() bool {
		connections, err := server.Ctl("list_connections", "timeout", "auth_mechanism")
		rig.Must(t, err)
		return strings.Contains(connections, "7\tAMQPLAIN")
	})

	for query, want := range map[string]string{
		"heartbeat=soon": "heartbeat: want a whole number", "auth_mechanism=gssapi": "want plain", "cacertfile=ca.pem": "needs the scheme amqps",
	} {
		if _, err := rig.Dial(t, server.URL()+"?"+query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}

	// The proxy has the certificate that every test server has.
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	rig.Must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600))
	proxy, _ := rig.NewTLSProxy(t, server.URL())
	rig.Connect(t, proxy.URL+"?cacertfile="+ca)
	if _, err := rig.Dial(t, proxy.URL+"?cacertfile="+ca+"&server_name_indication=other.test"); err == nil || !strings.Contains(err.Error(), "other.test") {
		t.Errorf("a name that the certificate lacks: got %v", err)
	}
}
