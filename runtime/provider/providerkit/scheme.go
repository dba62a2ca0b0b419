package providerkit

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Login returns the credentials for a connection that is about to be made, and the scheme that [ChooseScheme] picks for them.
func Login(ctx context.Context, c provider.Config, supports func(provider.SecurityScheme) bool) (provider.Credentials, provider.SecurityScheme, error) {
	secrets, err := c.CurrentCredentials(ctx)
	if err != nil {
		return secrets, provider.SecurityScheme{}, err
	}
	scheme, err := ChooseScheme(c, secrets, supports)
	return secrets, scheme, err
}

// ChooseScheme returns the server's security scheme by which to send secrets: the
// first one that the provider supports and the secrets fit, a token's before a password's.
//
// If there is none, the provider's usual way applies, and the scheme is the zero
// value. That is an error where the server asks for something that cannot be met,
// so that a password meant for SCRAM never travels as it is.
func ChooseScheme(c provider.Config, secrets provider.Credentials, supports func(provider.SecurityScheme) bool) (provider.SecurityScheme, error) {
	var chosen provider.SecurityScheme
	if secrets.Password == "" && secrets.Token == "" {
		return chosen, nil
	}
	var unmet []string
	certified := false
	for _, s := range c.Server.Security {
		switch {
		case s.Type == "symmetricEncryption" || s.Type == "asymmetricEncryption":
			// These are about payloads, and no way to log in.
		case s.Type == "X509" && hasCertificate(c):
			certified = true
		case s.Type == "X509":
			unmet = append(unmet, "X509, which needs a client certificate")
		case !supports(s):
			unmet = append(unmet, strings.TrimSpace(s.Type+" "+s.Scheme))
		case !takesToken(s):
			chosen = cmp.Or(chosen, s)
		case secrets.Token != "":
			return s, nil
		}
	}
	if chosen.Type == "" && !certified && len(unmet) > 0 {
		return chosen, fmt.Errorf("the credentials were not sent, since the server's security scheme cannot be met (%s): %w",
			strings.Join(unmet, "; "), provider.ErrUnsupported)
	}
	return chosen, nil
}

func hasCertificate(c provider.Config) bool {
	return c.TLS != nil && (len(c.TLS.Certificates) > 0 || c.TLS.GetClientCertificate != nil)
}

func takesToken(s provider.SecurityScheme) bool {
	switch s.Type {
	case "apiKey", "httpApiKey", "oauth2", "openIdConnect":
		return true
	}
	return strings.EqualFold(s.Scheme, "bearer")
}

// IsPlainScheme reports whether s only asks to send a password or a token as it is.
func IsPlainScheme(s provider.SecurityScheme) bool {
	switch s.Type {
	case "userPassword", "plain", "apiKey", "oauth2", "openIdConnect":
		return true
	}
	return s.Type == "http" && (strings.EqualFold(s.Scheme, "basic") || strings.EqualFold(s.Scheme, "bearer"))
}
