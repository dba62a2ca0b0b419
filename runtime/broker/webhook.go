package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/web"
)

const (
	defaultWebhookTimeout = 10 * time.Second
	defaultMaxRetryAfter  = time.Hour
)

// Webhook is a sink that posts each event as a CloudEvent. A 2xx status is success. A transport error and the
// statuses 404, 408, 409, 429 and 5xx are retried, and any other is final: no redirect is followed.
//
// Its errors quote neither the URL's path nor a response, since these can hold secrets.
type Webhook struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	// Env replaces ${NAME} and ${NAME:-default} in URL and Headers from the environment. Leave it unset where they
	// come from someone who may not read the environment.
	Env bool `json:"env,omitempty"`
	// Timeout bounds one attempt. The default is 10 seconds; below zero, there is no bound.
	Timeout time.Duration `json:"timeout,omitempty"`
	// MaxRetryAfter bounds the wait that a response can ask for. The default is an hour; below zero, it can ask for none.
	MaxRetryAfter time.Duration `json:"maxRetryAfter,omitempty"`
	// Structured posts the JSON event format in place of binary mode.
	Structured bool `json:"structured,omitempty"`
	// Transport replaces the default one, for instance to add a client certificate.
	Transport http.RoundTripper `json:"-"`
}

var sharedTransport http.RoundTripper = web.NewTransport()

// Deliver implements [Sink].
func (w Webhook) Deliver(ctx context.Context, e *Event) error {
	if e.Sealed && len(e.Payload) == 0 {
		return bus.Permanent(bus.Disclose(errors.New("the message is encrypted, and this event has no ciphertext to post")))
	}
	if w.Timeout >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cmp.Or(w.Timeout, defaultWebhookTimeout))
		defer cancel()
	}
	request, err := w.request(ctx)
	if err == nil {
		err = writeCloudEvent(request, e, w.Structured)
	}
	if err != nil {
		return bus.Permanent(bus.Disclose(err))
	}
	response, err := web.Do(cmp.Or(w.Transport, sharedTransport), request) //nolint:bodyclose // Discard closes it.
	if err != nil {
		return bus.Disclose(fmt.Errorf("webhook %w", err))
	}
	web.Discard(response)
	refusal := web.CheckStatus(request, response)
	if refusal == nil {
		return nil
	}
	err = bus.Disclose(fmt.Errorf("webhook %w", refusal))
	if refusal.IsBusy() || refusal.Status == http.StatusNotFound || refusal.Status == http.StatusConflict {
		return bus.RetryAfter(err, min(refusal.RetryAfter, cmp.Or(w.MaxRetryAfter, defaultMaxRetryAfter)))
	}
	return bus.Permanent(err)
}

// Check reports a URL or a header that no request could be made with. A trigger calls it before it starts.
func (w Webhook) Check() error {
	_, err := w.request(context.Background())
	return err
}

// request returns the part of a request that is the same for every event.
func (w Webhook) request(ctx context.Context) (*http.Request, error) {
	address, err := w.expand(w.URL)
	if err != nil {
		return nil, fmt.Errorf("webhook URL: %w", err)
	}
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the webhook's URL must be of the form http://host/path or https://host/path")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	for name, value := range w.Headers {
		value, err = w.expand(value)
		if err != nil {
			return nil, fmt.Errorf("webhook header %s: %w", name, err)
		}
		if err := web.CheckHeader(name, value); err != nil {
			return nil, fmt.Errorf("webhook %w", err)
		}
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}

// Variable matches a use of an environment variable, as [Webhook.Env] reads it.
var Variable = regexp.MustCompile(`\$\{(\w+)(:-[^}]*)?\}`)

func (w Webhook) expand(text string) (_ string, err error) {
	if !w.Env {
		return text, nil
	}
	return Variable.ReplaceAllStringFunc(text, func(use string) string {
		parts := Variable.FindStringSubmatch(use)
		// A secret that was read from a file often ends in a newline.
		value := strings.TrimSpace(os.Getenv(parts[1]))
		if value == "" && parts[2] == "" {
			err = fmt.Errorf("the environment variable %s is not set", parts[1])
		}
		return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
	}), err
}
