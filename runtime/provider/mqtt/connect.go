package mqtt

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	defaultKeepAlive = 30 * time.Second
	minKeepAlive     = 2 * time.Second
	maxKeepAlive     = math.MaxUint16 * time.Second
	// neverExpires is the session expiry interval that means for ever.
	neverExpires = math.MaxUint32
	// tokenUser is the user name beside a token that comes with none. MQTT 3.1.1
	// has no password without a user, and brokers write the user to their logs.
	tokenUser = "evgen"
)

// connectOptions is what a CONNECT says, and where the connection's messages go.
type connectOptions struct {
	id, user, password string
	// keepAlive is zero for none.
	keepAlive time.Duration
	// resume asks for the session that the broker has for id.
	resume bool
	// sessionExpiry is how many seconds the session outlasts the connection.
	sessionExpiry uint32
	// window is how many messages may be unacked.
	window int
	will   *packet
	// receive must not block.
	receive func(*packet)
	// budget, if set, stops the reading of the socket while it is used up.
	budget *byteBudget
}

// connectOptions returns those of a connection with no session to keep. With a nil receive, it drops what comes.
func (c *client) connectOptions(receive func(*packet)) connectOptions {
	o := connectOptions{id: c.clientID(randomToken()), window: minWindow, receive: receive}
	if receive == nil {
		o.receive = func(*packet) {}
	}
	if !c.binding.NoKeepAlive {
		o.keepAlive = clampKeepAlive(cmp.Or(c.binding.KeepAlive, defaultKeepAlive))
	}
	return o
}

func clampKeepAlive(d time.Duration) time.Duration {
	return time.Duration(seconds(min(max(d, minKeepAlive), maxKeepAlive))) * time.Second
}

// sessionExpiry returns the seconds for which the document wants an absent group's session kept.
func (c *client) sessionExpiry() uint32 {
	switch {
	case !c.v5:
		return neverExpires
	case c.binding.SessionEndsOnDisconnect:
		return 0
	case c.binding.SessionExpiry > 0:
		return seconds(c.binding.SessionExpiry)
	}
	return neverExpires
}

func (c *client) connect(ctx context.Context, o connectOptions) (*connection, error) {
	var err error
	o.user, o.password, err = c.login(ctx)
	if err != nil {
		return nil, err
	}
	handshake := connect3
	if c.v5 {
		handshake = connect5
	}
	return providerkit.Open(ctx, c.endpoint, func(conn *providerkit.Conn) (*connection, error) {
		s := &socket{Conn: conn, budget: o.budget}
		w, granted, err := handshake(s, o)
		if err != nil {
			return nil, err
		}
		return newConnection(s, w, granted, c.prefix+"ping"), nil
	})
}

// login returns the user name and password for the next connection.
func (c *client) login(ctx context.Context) (user, password string, err error) {
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	secrets, err := c.config.CurrentCredentials(ctx)
	if err != nil {
		return "", "", err
	}
	scheme, err := providerkit.ChooseScheme(c.config, secrets, providerkit.IsPlainScheme)
	if err != nil {
		return "", "", err
	}
	user, password = placeCredentials(secrets, scheme)
	return user, password, nil
}

func placeCredentials(secrets provider.Credentials, scheme provider.SecurityScheme) (user, password string) {
	switch {
	case secrets.Token == "":
		return secrets.User, secrets.Password
	case scheme.Type == "apiKey" && scheme.In == "user":
		return secrets.Token, secrets.Password
	case scheme.Type == "apiKey":
		return cmp.Or(secrets.User, tokenUser), secrets.Token
	}
	return cmp.Or(secrets.User, tokenUser), cmp.Or(secrets.Password, secrets.Token)
}
