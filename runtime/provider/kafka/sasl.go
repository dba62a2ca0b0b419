package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// mechanisms lists the ways to log in, in the order to try them. A nil one is no login.
// It refuses credentials that fit none of the server's security schemes, so that
// no secret is sent in a way that the document does not name.
func mechanisms(config provider.Config) ([]sasl.Mechanism, error) {
	given := config.Credentials
	if given.User == "" && given.Password != "" {
		return nil, errors.New("a password was given without a user")
	}
	if given.User == "" && given.Token == "" {
		return []sasl.Mechanism{nil}, nil
	}

	l := login{config}
	anyPassword := []sasl.Mechanism{scram.Sha512(l.scram), scram.Sha256(l.scram), plain.Plain(l.plain)}
	bearer := []sasl.Mechanism{oauth.Oauth(l.oauth)}
	guessed := bearer
	if given.User != "" {
		guessed = anyPassword
	}

	var named, fallback []sasl.Mechanism
	var unmet []string
	for _, scheme := range config.Server.Security {
		index := slices.Index([]string{"scramSha512", "scramSha256", "plain"}, scheme.Type)
		switch {
		case index >= 0 && given.User != "":
			named = append(named, anyPassword[index])
		case (scheme.Type == "oauth2" || scheme.Type == "openIdConnect") && given.Token != "":
			named = append(named, bearer...)
		case scheme.Type == "userPassword" && given.User != "",
			scheme.Type == "apiKey", scheme.Type == "httpApiKey", scheme.Type == "http":
			fallback = guessed
		case scheme.Type == "X509", strings.HasSuffix(scheme.Type, "Encryption"):
			// These say nothing of SASL.
		default:
			unmet = append(unmet, scheme.Type)
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	if fallback == nil && len(unmet) > 0 {
		return nil, fmt.Errorf("the credentials do not fit the security scheme %s; SCRAM and PLAIN take a user and a password, "+
			"OAuth takes a token, and any other mechanism can be passed to kafka.Dialer: %w", strings.Join(unmet, " or "), provider.ErrUnsupported)
	}
	return guessed, nil
}

// login gives each connection the credentials that are current then.
type login struct{ config provider.Config }

func (l login) plain(ctx context.Context) (plain.Auth, error) {
	current, err := l.config.CurrentCredentials(ctx)
	return plain.Auth{User: current.User, Pass: cmp.Or(current.Password, current.Token)}, err
}

func (l login) scram(ctx context.Context) (scram.Auth, error) {
	auth, err := l.plain(ctx)
	return scram.Auth{User: auth.User, Pass: auth.Pass}, err
}

func (l login) oauth(ctx context.Context) (oauth.Auth, error) {
	current, err := l.config.CurrentCredentials(ctx)
	return oauth.Auth{Token: current.Token}, err
}
