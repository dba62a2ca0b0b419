package bus_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// dialled returns what a provider would be told for a server.
func dialled(t *testing.T, server provider.Server, opts ...bus.Option) (config provider.Config, err error) {
	b, err := bus.Connect(t.Context(), newShop().document, server, append(opts, bus.WithDialer(func(_ context.Context, c provider.Config) (provider.Provider, error) {
		config = c
		return memory.New(), nil
	}))...)
	if err == nil {
		err = b.Close(t.Context())
	}
	return config, err
}

func TestServerVariables(t *testing.T) {
	server := provider.Server{Name: "main", Protocol: "nats", URL: "nats://{stage}.example:{port}", Variables: []provider.Param{
		{Name: "stage", Enum: []string{"test", "live"}}, {Name: "port", Default: "4222"},
	}}
	if c := ok(dialled(t, server, bus.WithVariable("stage", "live")))(t); c.URL.Host != "live.example:4222" {
		t.Errorf("host = %s", c.URL.Host)
	}
	for want, opt := range map[string]bus.Option{
		"needs a value for {stage}": bus.WithVariable("port", "1"),
		"must be one of test, live": bus.WithVariable("stage", "dev"),
		"has no variable stgae":     bus.WithVariable("stgae", "live"),
	} {
		_, err := dialled(t, server, opt)
		wantError(t, err, want)
	}
}

func TestURLReplacesTheServer(t *testing.T) {
	c := ok(dialled(t, provider.Server{Name: "main", Protocol: "nats"}.At("kafka://me:secret@a:1, kafka://me:secret@b:2")))(t)
	if c.Server.Protocol != "kafka" || strings.Join(c.Hosts, " ") != "a:1 b:2" || c.Credentials != (provider.Credentials{User: "me", Password: "secret"}) {
		t.Errorf("config = %+v", c)
	}
	if text := fmt.Sprintf("%+v %#v %s", c, c, c.URL); strings.Contains(text, "secret") {
		t.Errorf("the password prints: %s", text)
	}
	for _, url := range []string{"nats://me:sec/ret@a:1", "nats://sec/ret@a:1"} {
		if _, err := dialled(t, bus.URL(url)); err == nil || strings.Contains(err.Error(), "sec") {
			t.Errorf("%s: error = %v", url, err)
		}
	}
}

func TestSecretsFromTheEnvironment(t *testing.T) {
	t.Setenv("EVGEN_TOKEN", "general")
	t.Setenv("EVGEN_EU_WEST_TOKEN", "named")
	secured := []provider.SecurityScheme{{Type: "apiKey"}}
	for _, c := range []struct {
		server provider.Server
		want   string
	}{
		{provider.Server{Name: "eu-west", Security: secured}, "named"},
		{provider.Server{Name: "other", Security: secured}, "general"},
		{provider.Server{}, "general"},
		{provider.Server{Name: "public"}, ""},
	} {
		if got := ok(dialled(t, c.server.At("nats://a")))(t).Credentials.Token; got != c.want {
			t.Errorf("server %q gets %q", c.server.Name, got)
		}
	}
}

func TestConnectSaysWhatIsMissing(t *testing.T) {
	for url, want := range map[string]string{
		"127.0.0.1:1":        "needs a scheme",
		"amqp://127.0.0.1:1": `add import _ "github.com/evgen-dev/evgen/runtime/provider/amqp"`,
		"sqs://127.0.0.1:1":  `no provider for the protocol "sqs"`,
	} {
		_, err := bus.Connect(t.Context(), newShop().document, bus.URL(url))
		wantError(t, err, want)
	}
	_, err := bus.Connect(t.Context(), newShop(func(s *shop) { s.paid.Spec.Encrypt = true }).document, bus.URL("memory://"))
	wantError(t, err, "order.paid is encrypted and the bus has no keys")
}

func TestGivenCredentialsComeFirst(t *testing.T) {
	t.Setenv("EVGEN_TOKEN", "from the environment")
	given := provider.Credentials{Token: "given"}
	for _, url := range []string{"nats://a", "nats://me:secret@a"} {
		if got := ok(dialled(t, bus.URL(url), bus.WithCredentials(given)))(t).Credentials; got != given {
			t.Errorf("%s: user %q, token %q", url, got.User, got.Token)
		}
	}
}
