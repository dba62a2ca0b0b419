package jetstream

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// login gives the client the credentials of the connection that it is making.
type login struct {
	config  provider.Config
	current atomic.Pointer[provider.Credentials]
}

// renew asks for the credentials. It is called before each connection.
func (l *login) renew() error {
	ctx, cancel := context.WithTimeout(context.Background(), providerkit.SetupTimeout)
	defer cancel()
	credentials, scheme, err := providerkit.Login(ctx, l.config, isPlainScheme)
	if err != nil {
		return err
	}
	if scheme.In == "password" && credentials.User != "" {
		credentials.Password = cmp.Or(credentials.Password, credentials.Token)
	}
	l.current.Store(&credentials)
	return nil
}

// isPlainScheme also takes an HTTP API key, which documents use for a NATS token.
func isPlainScheme(s provider.SecurityScheme) bool {
	return providerkit.IsPlainScheme(s) || s.Type == "httpApiKey"
}

// apply is a [nats.Option].
func (l *login) apply(o *nats.Options) error {
	o.UserInfo = l.userAndPassword
	o.TokenHandler = l.token
	if l.config.Credentials.File == "" {
		return nil
	}
	// The file's path can change too, so each connection asks the current one.
	var fromFile nats.Options
	o.UserJWT = func() (string, error) {
		if err := nats.UserCredentials(l.current.Load().File)(&fromFile); err != nil {
			return "", err
		}
		return fromFile.UserJWT()
	}
	o.SignatureCB = func(nonce []byte) ([]byte, error) { return fromFile.SignatureCB(nonce) }
	return nil
}

func (l *login) userAndPassword() (user, password string) {
	c := l.current.Load()
	if c.User == "" {
		return "", ""
	}
	return c.User, c.Password
}

func (l *login) token() string {
	c := l.current.Load()
	if c.Token == "" && c.Password == "" {
		return c.User // as in nats://TOKEN@host
	}
	return c.Token
}
