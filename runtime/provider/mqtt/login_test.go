package mqtt

import (
	"context"
	"crypto/tls"
	"errors"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestLoginFollowsTheSecurityScheme(t *testing.T) {
	type schemes = []provider.SecurityScheme
	token := provider.Credentials{Token: "key"}
	password := provider.Credentials{User: "ada", Password: "secret"}
	const refused = "refused"
	for _, c := range []struct {
		schemes     schemes
		secrets     provider.Credentials
		certificate bool
		want        string
	}{
		{secrets: token, want: "evgen:key"},
		{secrets: provider.Credentials{User: "ada", Token: "key"}, want: "ada:key"},
		{schemes: schemes{{Type: "apiKey", In: "user"}}, secrets: token, want: "key:"},
		{schemes: schemes{{Type: "apiKey", In: "password"}}, secrets: token, want: "evgen:key"},
		{schemes: schemes{{Type: "apiKey", In: "user"}, {Type: "userPassword"}}, secrets: password, want: "ada:secret"},
		{schemes: schemes{{Type: "scramSha256"}, {Type: "userPassword"}}, secrets: password, want: "ada:secret"},
		{schemes: schemes{{Type: "scramSha256"}, {Type: "oauth2"}}, secrets: token, want: "evgen:key"},
		{schemes: schemes{{Type: "scramSha256"}, {Type: "oauth2"}}, secrets: password, want: refused},
		{schemes: schemes{{Type: "gssapi"}}, secrets: password, want: refused},
		{schemes: schemes{{Type: "httpApiKey", In: "header"}}, secrets: token, want: refused},
		{schemes: schemes{{Type: "X509"}}, secrets: password, want: refused},
		{schemes: schemes{{Type: "X509"}}, secrets: password, certificate: true, want: "ada:secret"},
		{schemes: schemes{{Type: "scramSha256"}}, want: ":"},
	} {
		config := provider.Config{Server: provider.Server{Security: c.schemes}}
		config.RenewCredentials = func(context.Context) (provider.Credentials, error) { return c.secrets, nil }
		if c.certificate {
			config.TLS = &tls.Config{Certificates: make([]tls.Certificate, 1)}
		}
		user, password, err := (&client{config: config}).login(t.Context())
		got := user + ":" + password
		if errors.Is(err, provider.ErrUnsupported) {
			got = refused
		}
		if got != c.want {
			t.Errorf("%+v: got %s (%v), want %s", c.schemes, got, err, c.want)
		}
	}
}
