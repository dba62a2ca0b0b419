package http

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
)

// Server is the application's end: an [http.Handler] that takes webhooks and serves event streams.
type Server struct {
	end
	security []provider.SecurityScheme
	origins  http.CrossOriginProtection
	streams  streams
	// exchanges holds the webhooks that wait for their answer, by id.
	exchanges sync.Map
	// The end's lock guards channels, which is replaced, never changed.
	channels []*provider.Channel
}

// NewServer returns a provider for bus.New. It asks for what the security schemes of servers do.
func NewServer(o Options, servers ...provider.Server) (*Server, error) {
	s := &Server{}
	if err := s.init(o); err != nil {
		return nil, err
	}
	for _, server := range servers {
		s.security = append(s.security, server.Security...)
	}
	if len(s.security) > 0 && o.Authenticate == nil && len(o.Secrets) == 0 {
		return nil, errors.New("http: the document has a security scheme, so set Options.Authenticate or Options.Secrets")
	}
	for _, origin := range o.Origins {
		if err := s.origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("http: %w", err)
		}
	}
	s.streams = streams{limit: s.options.StreamBuffer, run: rand.Text()[:8], readers: map[string]map[*reader]bool{}}
	return s, nil
}

// Provision notes the channels, whose paths are then served.
func (s *Server) Provision(_ context.Context, t provider.Topology) ([]provider.Drift, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range t.Channels {
		if !slices.Contains(s.channels, c) {
			s.channels = append(slices.Clip(s.channels), c)
		}
	}
	return nil, nil
}

// Subscribe takes the webhooks at the address's paths.
func (s *Server) Subscribe(ctx context.Context, sub provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	return s.newSubscriber(ctx, sub, deliver)
}

// Publish gives a reply to the request that waits for it, and any other message to
// the readers of its stream. It waits for none of them.
func (s *Server) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	header, err := s.prepare(ctx, m)
	if err != nil {
		return provider.Position{}, err
	}
	if m.Peer == "" {
		s.streams.publish(pathOf(m.Address), encodeEvent(header, m.Body))
		return provider.Position{}, nil
	}
	waiting, ok := s.exchanges.Load(m.Peer)
	if !ok {
		return provider.Position{}, fmt.Errorf("http: the request is %w", provider.ErrClosed)
	}
	status := cmp.Or(provider.BindingOf[httpbinding.Message](m.Bindings).StatusCode, http.StatusOK)
	waiting.(*exchange).reply.Store(&reply{status, header, slices.Clone(m.Body)})
	return provider.Position{}, nil
}

// Close ends the streams, and answers 503 from then on. Call it before
// [http.Server.Shutdown], which would wait for the streams.
func (s *Server) Close(context.Context) error {
	s.life.End()
	return nil
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p := s.serve(w, r); p != nil {
		p.write(w)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) *problem {
	if s.life.Err() != nil {
		return unavailable(0)
	}
	if p := s.authenticate(w, r); p != nil {
		return p
	}
	path := pathOf(r.URL.Path)
	params, known := s.fewestParamsAt(path)
	var takers []*subscriber
	methods := []string{http.MethodGet}
	for _, sub := range s.currentSubscribers() {
		if _, ok := addressAt(sub.Address, path); !ok || known && len(sub.Channel.Template().Params()) > params {
			continue
		}
		method := cmp.Or(provider.BindingOf[httpbinding.Operation](sub.Bindings).Method, http.MethodPost)
		methods = append(methods, method)
		if method == r.Method && !asksForStream(r) {
			takers = append(takers, sub)
		}
	}
	switch {
	case len(takers) > 0:
		return s.receive(w, r, takers)
	case len(methods) == 1 && !known:
		return &problem{Status: http.StatusNotFound, Detail: "no channel has this path"}
	case asksForStream(r), r.Method == http.MethodGet && !carriesEvent(r):
		return s.stream(w, r, path)
	case len(methods) == 1:
		return unavailable(0) // its subscription may be starting or stopping
	}
	slices.Sort(methods)
	w.Header().Set("Allow", strings.Join(slices.Compact(methods), ", "))
	return &problem{Status: http.StatusMethodNotAllowed}
}

func asksForStream(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), streamType)
}

// carriesEvent tells a webhook by GET from a reader, such as curl, that does not say what it accepts.
func carriesEvent(r *http.Request) bool {
	return r.ContentLength != 0 || r.Header.Get("Ce-Id") != "" || r.Header.Get("Webhook-Id") != ""
}

// fewestParamsAt returns how many parameters the most exact channel at a path has, if there is one.
// The path is that channel's: /orders/cancel is not the order "cancel" of /orders/{id}.
func (s *Server) fewestParamsAt(path string) (params int, known bool) {
	s.mu.Lock()
	channels := s.channels
	s.mu.Unlock()
	for _, c := range channels {
		t := c.Template()
		if _, ok := addressAt(t, path); ok && (!known || len(t.Params()) < params) {
			params = len(t.Params())
			known = true
		}
	}
	return params, known
}

func (s *Server) authenticate(w http.ResponseWriter, r *http.Request) *problem {
	if s.options.Authenticate == nil {
		return nil
	}
	var given provider.Credentials
	needed := len(s.security) > 0
	for _, scheme := range s.security {
		if !web.CanCarry(scheme) {
			needed = false // such as a certificate, which Authenticate finds in the request
			continue
		}
		given = cmp.Or(given, web.ReadCredentials(r, scheme))
	}
	if needed && given == (provider.Credentials{}) || s.options.Authenticate(r, given) != nil {
		w.Header().Set("WWW-Authenticate", `Bearer, Basic realm="events"`)
		return &problem{Status: http.StatusUnauthorized}
	}
	return nil
}

const problemType = "application/problem+json"

// problem is an answer that is no success, as RFC 9457 has it.
type problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	// Pointer is that of the field which is not valid.
	Pointer string `json:"pointer,omitempty"`

	retryAfter time.Duration
}

func unavailable(retryAfter time.Duration) *problem {
	return &problem{Status: http.StatusServiceUnavailable, retryAfter: retryAfter}
}

func (p *problem) write(w http.ResponseWriter) {
	p.Title = http.StatusText(p.Status)
	if p.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(p.retryAfter.Seconds()))))
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // it fails only if the sender has gone
}
