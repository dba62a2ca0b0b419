// Package web holds what evgen's HTTP clients share: the webhook sink, and the
// providers for HTTP and WebSocket.
package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// maxDrained is how much of a response is read so that its connection can be used again.
const maxDrained = 64 << 10

// NewTransport returns a transport that keeps enough connections for concurrent
// deliveries, where the standard one keeps two.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		// A request that times out does not close an HTTP/2 connection. Without pings, the next would use a dead one again.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
}

// Do sends a request. It follows no redirect, which would take the credentials
// elsewhere. Its error names only the host, since a path or query can hold a secret.
func Do(transport http.RoundTripper, request *http.Request) (*http.Response, error) {
	client := http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err == nil {
		return response, nil
	}
	err = fmt.Errorf("%s: %w", request.URL.Host, errors.Unwrap(err))
	if _, isNetwork := errors.AsType[*net.OpError](err); isNetwork || connected.Load() || errors.Is(err, io.EOF) {
		return nil, &ConnectionError{Err: err, Connected: connected.Load()}
	}
	return nil, err
}

// ConnectionError is a request that the network has failed, unlike one with a bad header or an untrusted server.
type ConnectionError struct {
	Err error
	// Connected is false if the request cannot have arrived.
	Connected bool
}

func (e *ConnectionError) Error() string { return e.Err.Error() }
func (e *ConnectionError) Unwrap() error { return e.Err }

// Discard closes a response whose status has decided already.
func Discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, maxDrained)
	response.Body.Close()
}

// StatusError is an answer that is no success.
type StatusError struct {
	Host   string
	Status int
	// RetryAfter is the wait that the answer asks for, or zero.
	RetryAfter time.Duration
}

// CheckStatus returns nil for a 2xx status.
func CheckStatus(request *http.Request, response *http.Response) *StatusError {
	if response.StatusCode/100 == 2 {
		return nil
	}
	return &StatusError{request.URL.Host, response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.Host, e.Status, http.StatusText(e.Status))
}

// IsBusy reports whether the receiver has failed or has no time, so that the same request may soon succeed.
func (e *StatusError) IsBusy() bool {
	return e.Status >= http.StatusInternalServerError || e.Status == http.StatusRequestTimeout || e.Status == http.StatusTooManyRequests
}

func retryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // zero if unreadable, and the largest if too large
	return time.Duration(seconds) * time.Second
}

var headerName = regexp.MustCompile("^[-\\w!#$%&'*+.^`|~]+$")

// CheckHeader refuses a header that no request can carry.
func CheckHeader(name, value string) error {
	isControl := func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }
	if !headerName.MatchString(name) || strings.ContainsFunc(value, isControl) {
		return fmt.Errorf("header %q: HTTP does not allow a character in its name or value", name)
	}
	return nil
}
