package confluent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	maxResponse    = 16 << 20
	maxImportDepth = 32
)

// Config says how to reach a registry.
type Config struct {
	// URL may hold a user and password.
	URL string
	// User and Password are sent as basic authentication, and Token as a bearer token.
	User, Password, Token string
	// TokenFunc returns a bearer token that may expire. It is called before each request, in place of the three above.
	TokenFunc func(context.Context) (string, error)
	TLS       *tls.Config
	// NoRegister only looks schemas up, so one that is missing is an error.
	NoRegister bool
}

// Registry is a client of a schema registry. It remembers every answer, since
// ids never change, and is safe for concurrent use.
type Registry struct {
	base, authorization string
	token               func(context.Context) (string, error)
	noRegister          bool
	client              *http.Client

	prefixes cache[prefixKey, []byte]
	adapters cache[adapterKey, adapted]
	outage   atomic.Pointer[outage]
}

type prefixKey struct {
	framing *Framing
	topic   string
}

type adapterKey struct {
	framing     *Framing
	topic, path string
}

type adapted struct {
	Adapter
	refusal error
}

// NewRegistry returns a client. It makes no request yet.
func NewRegistry(c Config) (*Registry, error) {
	base, err := url.Parse(c.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the schema registry's URL must be like https://host:8081") // it may hold a password
	}
	login := http.Request{Header: http.Header{}}
	password, _ := base.User.Password()
	if c.Token != "" {
		login.Header.Set("Authorization", "Bearer "+c.Token)
	} else if user := cmp.Or(c.User, base.User.Username()); user != "" {
		login.SetBasicAuth(user, cmp.Or(c.Password, password))
	}
	base.User = nil
	// Requests are rare, so no connection is kept and there is nothing to close.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: c.TLS, DisableKeepAlives: true}
	return &Registry{
		base: strings.TrimRight(base.String(), "/"), authorization: login.Header.Get("Authorization"),
		token: c.TokenFunc, noRegister: c.NoRegister, client: &http.Client{Transport: transport, Timeout: requestTimeout},
	}, nil
}

// entry is the body of the registry's requests and answers.
type entry struct {
	ID         uint32      `json:"id,omitempty"`
	Version    int         `json:"version,omitempty"`
	SchemaType string      `json:"schemaType,omitempty"`
	Schema     string      `json:"schema"`
	References []reference `json:"references,omitempty"`
	Message    string      `json:"message,omitempty"`
}

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

var (
	errNotFound     = errors.New("the registry does not have it")
	errIncompatible = errors.New("the registry refuses it as incompatible with the subject's earlier schema")
)

// register looks a schema up under subject, and adds it first if it is missing.
// One with no text stands for the subject's latest.
func (r *Registry) register(ctx context.Context, subject, language string, s Schema) (entry, error) {
	path := "/subjects/" + url.PathEscape(subject)
	if s.Text == "" {
		stored, err := r.call(ctx, path+"/versions/latest", nil)
		if err != nil {
			err = fmt.Errorf("the latest schema under subject %s: %w", subject, err)
		}
		return stored, err
	}
	request := &entry{SchemaType: language, Schema: s.Text}
	for _, imported := range s.References {
		stored, err := r.register(ctx, imported.Name, language, imported)
		if err != nil {
			return entry{}, err
		}
		request.References = append(request.References, reference{imported.Name, imported.Name, stored.Version})
	}
	stored, err := r.find(ctx, path, request)
	if errors.Is(err, errNotFound) && !r.noRegister {
		stored, err = r.add(ctx, path, request)
	}
	if err != nil {
		return entry{}, fmt.Errorf("the schema under subject %s: %w", subject, err)
	}
	return stored, nil
}

// normalized makes a registry disregard how a schema is laid out.
const normalized = "?normalize=true"

// find looks a schema up in both forms. A registry compares it with what was stored, and
// Confluent's serializers store a schema without normalizing it, unless they are told to.
func (r *Registry) find(ctx context.Context, subjectPath string, schema *entry) (entry, error) {
	stored, err := r.call(ctx, subjectPath+normalized, schema)
	if errors.Is(err, errNotFound) {
		return r.call(ctx, subjectPath, schema)
	}
	return stored, err
}

// add registers a schema and then looks it up, since only that answer is sure to have its version.
func (r *Registry) add(ctx context.Context, subjectPath string, schema *entry) (entry, error) {
	if _, err := r.call(ctx, subjectPath+"/versions"+normalized, schema); err != nil {
		return entry{}, err
	}
	return r.find(ctx, subjectPath, schema)
}

// outage is a failure that stands for a while.
type outage struct {
	err   error
	until time.Time
}

// lookUp is fetch, but fails at once just after the registry has. Otherwise each
// message of a backlog would wait for its own timeout.
func (r *Registry) lookUp(ctx context.Context, path, subject, language string) (Schema, error) {
	if last := r.outage.Load(); last != nil && time.Now().Before(last.until) {
		return Schema{}, last.err
	}
	began := time.Now()
	// A registry finds an id's context, and checks the caller's rights, by the subject.
	s, err := r.fetch(ctx, path+"?subject="+url.QueryEscape(subject), language, 0)
	if errors.Is(err, errNotFound) { // the writer may have another strategy, or the record came from another topic
		s, err = r.fetch(ctx, path, language, 0)
	}
	if errors.Is(err, ErrUnavailable) {
		r.outage.Store(&outage{err, time.Now().Add(time.Since(began))})
	}
	return s, err
}

// fetch returns the schema at path. Only an Avro one is needed with its references.
func (r *Registry) fetch(ctx context.Context, path, language string, depth int) (Schema, error) {
	stored, err := r.call(ctx, path, nil)
	if err != nil {
		return Schema{}, err
	}
	if written := cmp.Or(stored.SchemaType, "AVRO"); written != language {
		return Schema{}, fmt.Errorf("%w, in %.20q", ErrOtherMessage, written)
	}
	s := Schema{Text: stored.Schema}
	if language != "AVRO" {
		return s, nil
	}
	if depth > maxImportDepth {
		return s, fmt.Errorf("its references nest deeper than %d", maxImportDepth)
	}
	for _, ref := range stored.References {
		imported, err := r.fetch(ctx, "/subjects/"+url.PathEscape(ref.Subject)+"/versions/"+strconv.Itoa(ref.Version), language, depth+1)
		if err != nil {
			return s, err
		}
		imported.Name = ref.Name
		s.References = append(s.References, imported)
	}
	return s, nil
}

// call posts body, or gets path if body is nil.
func (r *Registry) call(ctx context.Context, path string, body *entry) (answer entry, err error) {
	method := http.MethodGet
	data := []byte(nil)
	if body != nil {
		method = http.MethodPost
		data, err = json.Marshal(body)
		if err != nil {
			return answer, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(data))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	if err := r.authorize(request); err != nil {
		return answer, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxResponse)).Decode(&answer)
	switch status := response.StatusCode; {
	case status == http.StatusOK && err == nil:
		return answer, nil
	case status == http.StatusNotFound && err == nil:
		return answer, errNotFound
	case status == http.StatusConflict:
		return answer, fmt.Errorf("%w: %.500q", errIncompatible, answer.Message)
	case status == http.StatusUnprocessableEntity:
		return answer, fmt.Errorf("the registry refuses it: %.500q", answer.Message)
	}
	return answer, fmt.Errorf("%w: %s answers %s %.200q", ErrUnavailable, r.base, response.Status, answer.Message)
}

func (r *Registry) authorize(request *http.Request) error {
	authorization := r.authorization
	if r.token != nil {
		ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
		defer cancel()
		token, err := r.token(ctx)
		if err != nil {
			return fmt.Errorf("%w: no token: %w", ErrUnavailable, err)
		}
		authorization = "Bearer " + token
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return nil
}

// cache remembers successes. Callers that miss at once each ask, and then share one answer.
type cache[K comparable, V any] struct{ values sync.Map }

func (c *cache[K, V]) get(key K, load func() (V, error)) (V, error) {
	known, ok := c.values.Load(key)
	if !ok {
		value, err := load()
		if err != nil {
			return *new(V), err
		}
		known, _ = c.values.LoadOrStore(key, value)
	}
	return known.(V), nil
}
