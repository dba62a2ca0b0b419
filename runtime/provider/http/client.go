package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dialer(Options{}), "http", "https", "sse") }

type client struct {
	end
	config    provider.Config
	transport *http.Transport
	// inboxes holds that of each request that waits for its response, by address.
	inboxes sync.Map
}

// Dialer returns a client with options other than the defaults. It connects
// only for a publish or a subscription.
func Dialer(o Options) provider.Dialer {
	return func(_ context.Context, config provider.Config) (provider.Provider, error) {
		if len(config.Hosts) > 1 {
			return nil, errors.New("http: the URL can have only one host")
		}
		c := &client{config: config, transport: web.NewTransport()}
		c.transport.TLSClientConfig = config.TLS.Clone()
		return c, c.init(o)
	}
}

// Close implements [provider.Provider].
func (c *client) Close(ctx context.Context) error {
	c.life.End()
	for _, s := range c.currentSubscribers() {
		_ = s.Close(ctx) // it fails only to wait for a reader that is about to end
	}
	c.transport.CloseIdleConnections()
	return nil
}

// newRequest returns a request to an address, with the caller's additions and the current credentials.
// It also returns the keys to sign it with: a token that is a signing secret is never sent.
func (c *client) newRequest(ctx context.Context, method, address string, fields []provider.Field, body []byte) (*http.Request, signers, error) {
	secrets, err := c.config.CurrentCredentials(ctx)
	if err != nil {
		return nil, nil, err
	}
	keys := c.signers
	if strings.HasPrefix(secrets.Token, secretPrefix) {
		keys, err = newSigners(strings.Fields(secrets.Token))
		if err != nil {
			return nil, nil, err
		}
		secrets.Token = ""
	}
	query, header := web.Additions(c.config)
	if err := web.AddCredentials(query, header, c.config, secrets); err != nil {
		return nil, nil, err
	}
	web.AddDefaults(query, nil, fields, nil)
	if err := web.CheckFields(query, nil, fields, nil); err != nil {
		return nil, nil, fmt.Errorf("%w: pass bus.WithHandshakeQuery", err)
	}
	target, err := c.url(address, query)
	if err != nil {
		return nil, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, nil, errors.New("no request can be made of the URL and method") // its own text quotes the URL
	}
	request.Header = header
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	return request, keys, nil
}

func (c *client) url(address string, query url.Values) (string, error) {
	path := pathOf(address)
	if levels := strings.Split(path, "/"); slices.Contains(levels, "..") || slices.Contains(levels, ".") {
		return "", fmt.Errorf(`a path may not have "." or ".." as a level: %w`, provider.ErrUnsupported)
	}
	target := *c.config.URL
	if target.Scheme != "http" || c.config.TLS != nil {
		target.Scheme = "https"
	}
	if path != "/" {
		target.Path = strings.TrimSuffix(target.Path, "/") + path
		target.RawPath = ""
	}
	target.RawQuery = query.Encode()
	return target.String(), nil
}

// Publish returns once the receiver has answered with success. While the receiver
// cannot be reached or is busy, it tries again with the same id, until ctx ends.
func (c *client) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	header, err := c.prepare(ctx, m)
	if err != nil {
		return provider.Position{}, err
	}
	// The transport may still read the body after an early answer.
	w := &webhook{client: c, message: m, header: header, body: slices.Clone(m.Body)}
	err = w.sendUntilAnswered(ctx)
	if err == nil {
		return provider.Position{}, nil
	}
	if w.mayHaveArrived && !errors.Is(err, provider.ErrRefused) {
		err = providerkit.Unknown(err)
	}
	return provider.Position{}, fmt.Errorf("http: %w", err)
}

// webhook is one publish, through all its tries.
type webhook struct {
	client  *client
	message *provider.Outgoing
	header  http.Header
	body    []byte

	mayHaveArrived bool
}

func (w *webhook) sendUntilAnswered(ctx context.Context) error {
	var pause providerkit.Backoff
	for {
		err := w.send(ctx)
		delayed, again := errors.AsType[*failure.Delayed](err)
		if !again || w.client.life.Err() != nil {
			return err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delayed.Delay {
			return err
		}
		if !providerkit.Sleep(ctx, delayed.Delay) || !pause.Wait(ctx) {
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// send makes one try. Its error is a [failure.Delayed] if another may succeed.
func (w *webhook) send(ctx context.Context) error {
	request, err := w.newRequest(ctx)
	if err != nil {
		return err
	}
	response, err := web.Do(w.client.transport, request) //nolint:bodyclose // Discard closes it.
	if err != nil {
		return w.transportError(err)
	}
	defer web.Discard(response)
	if refusal := web.CheckStatus(request, response); refusal != nil {
		return w.statusError(refusal, response)
	}
	w.mayHaveArrived = true
	return w.client.deliverReply(w.message, response)
}

func (w *webhook) newRequest(ctx context.Context) (*http.Request, error) {
	m := w.message
	operation := provider.BindingOf[httpbinding.Operation](m.Bindings)
	request, keys, err := w.client.newRequest(ctx, cmp.Or(operation.Method, http.MethodPost), m.Address, operation.Query, w.body)
	if err != nil {
		return nil, err
	}
	// The caller's credentials win over a header of the message.
	added := request.Header
	request.Header = w.header.Clone()
	maps.Copy(request.Header, added)
	if len(keys) > 0 {
		if err := keys.sign(request.Header, cmp.Or(w.header.Get("Ce-Id"), m.DedupID), w.body); err != nil {
			return nil, err
		}
	}
	return request, web.CheckFields(nil, request.Header, nil, provider.BindingOf[httpbinding.Message](m.Bindings).Headers)
}

func (w *webhook) transportError(err error) error {
	lost, isLost := errors.AsType[*web.ConnectionError](err)
	if !isLost {
		return err
	}
	w.mayHaveArrived = w.mayHaveArrived || lost.Connected
	return &failure.Delayed{Err: err}
}

func (w *webhook) statusError(refusal *web.StatusError, response *http.Response) error {
	switch refusal.Status {
	case http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %w", provider.ErrTooLarge, refusal)
	case http.StatusBadRequest, http.StatusGone, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %w%s", provider.ErrRefused, refusal, readDetail(response))
	}
	if !refusal.IsBusy() {
		return refusal
	}
	w.mayHaveArrived = true
	return &failure.Delayed{Err: refusal, Delay: min(refusal.RetryAfter, time.Hour)}
}

// readDetail quotes the reason of a refusal, if the receiver gives one as a [Server] does.
func readDetail(response *http.Response) string {
	const maxProblem = 4 << 10
	var p problem
	err := json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&p)
	if err != nil || p.Detail == "" || response.Header.Get("Content-Type") != problemType {
		return ""
	}
	return fmt.Sprintf(": %q", p.Detail)
}

// Inbox implements [provider.Inboxer]. It gets the response to the request that names it.
func (c *client) Inbox(_ context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	i := &inbox{providerkit.NewFeed(c.life, provider.Subscription{}, deliver), c, "response-" + rand.Text()}
	c.inboxes.Store(i.address, i)
	return i.address, i, nil
}

type inbox struct {
	*providerkit.Feed
	client  *client
	address string
}

func (i *inbox) Close(context.Context) error {
	i.End()
	i.client.inboxes.Delete(i.address)
	return nil
}

func (c *client) deliverReply(request *provider.Outgoing, response *http.Response) error {
	waiting, ok := c.inboxes.Load(request.ReplyTo)
	if !ok {
		return nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, int64(c.options.MaxMessageSize)))
	if err != nil {
		return fmt.Errorf("reading the reply: %w", err)
	}
	reply := readMessage(response.Header, body, httpbinding.Of(request.Channel))
	reply.Address = request.ReplyTo
	reply.CorrelationID = request.CorrelationID
	waiting.(*inbox).Offer(provider.Incoming{Message: reply})
	return nil
}
