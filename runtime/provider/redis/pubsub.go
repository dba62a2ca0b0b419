package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// pingAfter is the silence after which a listener checks its connection.
	pingAfter = 5 * time.Second
	// takenFor is how long a group remembers which instance took a message.
	takenFor = 30 * time.Second
)

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// listener is a consumer of a Pub/Sub channel.
type listener struct {
	*consumer
	name   string
	window *window
	// subscription is nil while there is no connection.
	subscription *goredis.PubSub
	stopClosing  func() bool
	pinged       bool
}

func (*connection) listen(ctx context.Context, c *consumer) error {
	if err := providerkit.CheckStart(c.Start); err != nil {
		return err
	}
	l := &listener{consumer: c, name: rand.Text(), window: newWindow(c.MaxPending)}
	if err := l.connect(ctx); err != nil {
		return err
	}
	c.keepRunning(func() error {
		if l.subscription == nil {
			return l.connect(c.fetching)
		}
		return l.receive()
	})
	return nil
}

// connect returns once the server has confirmed the subscription.
func (l *listener) connect(ctx context.Context) error {
	subscription := l.client.Subscribe(ctx)
	l.subscription = subscription
	l.stopClosing = context.AfterFunc(l.fetching, func() { _ = subscription.Close() })
	l.pinged = false
	var err error
	if len(l.Address.Params()) == 0 {
		err = subscription.Subscribe(ctx, l.Address.String())
	} else {
		var pieces []string
		for _, literal := range l.Address.Literals() {
			pieces = append(pieces, escapeGlob.Replace(literal))
		}
		err = subscription.PSubscribe(ctx, strings.Join(pieces, "*"))
	}
	if err == nil {
		_, err = subscription.ReceiveTimeout(ctx, providerkit.SetupTimeout)
	}
	return l.disconnectOn(err)
}

func (l *listener) disconnectOn(err error) error {
	if err != nil {
		l.stopClosing()
		_ = l.subscription.Close()
		l.subscription = nil
	}
	return err
}

func (l *listener) receive() error {
	if _, err := l.window.room(l.fetching); err != nil {
		return err
	}
	reply, err := l.subscription.ReceiveTimeout(l.fetching, pingAfter)
	if errors.Is(err, os.ErrDeadlineExceeded) && !l.pinged {
		l.pinged = true
		return l.disconnectOn(l.subscription.Ping(l.fetching))
	}
	l.pinged = false
	published, ok := reply.(*goredis.Message)
	if !ok {
		return l.disconnectOn(err)
	}
	if l.Group != "" {
		// Redis sends the message to every instance, so they settle which one handles it.
		key := groupOf(l.Subscription).key("taken:" + providerkit.Digest(published.Channel, published.Payload))
		taken, err := takeScript.Run(l.fetching, l.client, []string{key}, l.name, takenFor.Milliseconds()).Bool()
		if !taken {
			return err
		}
	}
	in := provider.Incoming{Message: decodeFrame(published.Payload), Deliveries: 1, Volatile: true}
	in.Address = published.Channel
	in.CorrelationID, _ = in.Headers.Get(correlationHeader)
	d := l.window.hold(l.life, in)
	l.outlet.Deliver(&d)
	return nil
}

// Inbox implements [provider.Inboxer].
func (p *connection) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	address := inboxPrefix + url.QueryEscape(p.config.Application) + ":" + rand.Text()
	channel := &provider.Channel{Name: "inbox", Transient: true}
	c, err := p.Subscribe(ctx, provider.Subscription{Channel: channel, Address: provider.Literal(address)}, deliver)
	return address, c, err
}

// PeerChannel implements [provider.PeerNamer]. Pub/Sub spans the databases, so the name has the database's number.
func (p *connection) PeerChannel(s provider.Subscription) *provider.Channel {
	address := groupOf(s).key("peer:" + strconv.Itoa(p.options.DB) + ":{peer}")
	return &provider.Channel{Name: address, Address: address, Transient: true}
}
