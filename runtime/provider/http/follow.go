package http

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// missedHeartbeats is how many heartbeats may fail to come before a connection counts as dead.
const missedHeartbeats = 3

var (
	errSilent = errors.New("the stream's heartbeat has stopped")
	errMissed = errors.New("the server no longer has all the events since the last one that was read")
)

// follower reads the event stream at one address, through any number of connections.
// One goroutine at a time uses it.
type follower struct {
	*subscriber
	client  *client
	address string
	lastID  string
	retry   time.Duration
}

// Subscribe reads the server-sent events at the address's path.
func (c *client) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	address, err := singleAddress(s.Address)
	if err != nil {
		return nil, err
	}
	sub, err := c.newSubscriber(ctx, s, deliver)
	if err != nil {
		return nil, err
	}
	f := &follower{subscriber: sub, client: c, address: address}
	log := c.config.Logger.With("provider", "http", "host", c.config.URL.Host)
	if err := sub.Keep(ctx, log, f.connect); err != nil {
		_ = sub.Close(ctx) // it has no reader to wait for
		return nil, err
	}
	return sub, nil
}

func singleAddress(t provider.Template) (string, error) {
	var values []string
	for _, p := range t.Params() {
		if p.Default == "" {
			return "", fmt.Errorf("http: a client reads one path, so give parameter %s of %s a value: %w", p.Name, t, provider.ErrUnsupported)
		}
		values = append(values, p.Default)
	}
	return t.Fill(values, "")
}

// connect is a [providerkit.Connector].
func (f *follower) connect(ctx context.Context, abort context.CancelCauseFunc) (read func() error, err error) {
	if f.retry > 0 && !providerkit.Sleep(ctx, f.retry) {
		return nil, ctx.Err()
	}
	overdue := time.AfterFunc(providerkit.SetupTimeout, func() { abort(context.DeadlineExceeded) })
	defer overdue.Stop()
	body, err := f.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("http: the stream at %s: %w", pathOf(f.address), err)
	}
	return func() error {
		defer body.Close()
		return f.read(body, abort)
	}, nil
}

func (f *follower) open(ctx context.Context) (io.ReadCloser, error) {
	fields := provider.BindingOf[httpbinding.Operation](f.Bindings).Query
	request, _, err := f.client.newRequest(ctx, http.MethodGet, f.address, fields, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", streamType)
	request.Header.Set("Cache-Control", "no-cache")
	if f.lastID != "" {
		request.Header.Set("Last-Event-ID", f.lastID)
	}
	response, err := web.Do(f.client.transport, request)
	if err != nil {
		return nil, err
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch refusal := web.CheckStatus(request, response); {
	case refusal != nil:
		err = refusal
	case response.StatusCode == http.StatusNoContent:
		err = providerkit.Permanent(errors.New("the server has ended it for good"))
	case mediaType != streamType:
		err = fmt.Errorf("its content type is %q, and not %s", mediaType, streamType)
	default:
		return response.Body, nil
	}
	response.Body.Close()
	return nil, err
}

// read delivers events until the stream ends, and returns why it did.
func (f *follower) read(body io.Reader, abort context.CancelCauseFunc) error {
	blocks := newBlockReader(body, f.client.options.MaxMessageSize)
	watchdog := time.AfterFunc(time.Hour, func() { abort(errSilent) })
	watchdog.Stop()
	var heartbeat time.Duration
	for {
		if heartbeat > 0 {
			watchdog.Reset(missedHeartbeats * heartbeat)
		}
		b, err := blocks.next()
		watchdog.Stop()
		if errors.Is(err, bufio.ErrTooLong) {
			// The server would send it again after each reconnect.
			return providerkit.Permanent(fmt.Errorf("http: an event at %s passes MaxMessageSize: %w", pathOf(f.address), provider.ErrTooLarge))
		}
		if err != nil {
			return err
		}
		heartbeat = max(heartbeat, b.heartbeat)
		if err := f.take(b); err != nil {
			return err
		}
	}
}

// take waits until the subscriber has room for a block's event. The stream is not read meanwhile.
func (f *follower) take(b *block) error {
	if b.retry > 0 {
		f.retry = b.retry
	}
	if b.missed {
		f.Monitor.Missed(1, errMissed)
	}
	if len(b.data) > 0 && !f.Offer(provider.Incoming{Message: f.messageOf(b)}) {
		return f.Active.Err()
	}
	if b.hasID {
		f.lastID = b.id
	}
	return nil
}

func (f *follower) messageOf(b *block) provider.Message {
	channel := httpbinding.Of(f.Channel)
	if slices.Contains(channel.Events, b.name) && b.header.Get("Ce-Type") == "" {
		b.header.Set("Ce-Type", b.name)
	}
	m := readMessage(b.header, b.body(), channel)
	m.Address = f.address
	return m
}
