package websocket

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

// handshake is what a client sends beside the path.
type handshake struct {
	query  url.Values
	header http.Header
}

// newHandshake joins the URL's query, the caller's additions and the credentials.
func newHandshake(c provider.Config) handshake {
	h := handshake{c.URL.Query(), http.Header{}}
	maps.Copy(h.query, c.Query)
	for name, values := range c.Header {
		h.header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	if user := c.Credentials.User; user != "" {
		h.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+c.Credentials.Password)))
	}
	if token := c.Credentials.Token; token != "" {
		h.placeToken(token, c.Server.Security)
	}
	return h
}

// placeToken follows the first scheme that takes a token. With none it is a bearer token.
func (h handshake) placeToken(token string, schemes []provider.SecurityScheme) {
	for _, s := range schemes {
		if s.Type == "oauth2" || s.Type == "openIdConnect" || strings.EqualFold(s.Scheme, "bearer") {
			break
		}
		if s.Type != "httpApiKey" {
			continue
		}
		switch s.In {
		case "query":
			h.query.Set(s.Name, token)
		case "cookie":
			(&http.Request{Header: h.header}).AddCookie(&http.Cookie{Name: s.Name, Value: token})
		default:
			h.header.Set(s.Name, token)
		}
		return
	}
	h.header.Set("Authorization", "Bearer "+token)
}

// complete returns a copy with the defaults of the binding's required fields,
// or an error if that still breaks the binding.
func (h handshake) complete(b wsbinding.Channel) (handshake, error) {
	h = handshake{maps.Clone(h.query), h.header.Clone()}
	for _, f := range b.Query {
		if f.Required && f.Default != "" && !h.query.Has(f.Name) {
			h.query.Set(f.Name, f.Default)
		}
	}
	for _, f := range b.Headers {
		if f.Required && f.Default != "" && h.header.Values(f.Name) == nil {
			h.header.Set(f.Name, f.Default)
		}
	}
	// The protocol's own headers are added later, although a binding may list them.
	b.Headers = slices.DeleteFunc(slices.Clone(b.Headers), func(f wsbinding.Field) bool {
		name := http.CanonicalHeaderKey(f.Name)
		return name == "Connection" || name == "Upgrade" || strings.HasPrefix(name, "Sec-Websocket-")
	})
	return h, h.check(b)
}

func (h handshake) check(b wsbinding.Channel) error {
	var err error
	for _, f := range b.Query {
		err = errors.Join(err, checkField("query parameter", f, h.query[f.Name]))
	}
	for _, f := range b.Headers {
		// Every request has this one, and net/http keeps it apart.
		if !strings.EqualFold(f.Name, "Host") {
			err = errors.Join(err, checkField("header", f, h.header.Values(f.Name)))
		}
	}
	return err
}

func checkField(kind string, f wsbinding.Field, values []string) error {
	if f.Required && len(values) == 0 {
		return fmt.Errorf("the handshake needs the %s %s", kind, f.Name)
	}
	for _, v := range values {
		if len(f.Enum) > 0 && !slices.Contains(f.Enum, v) {
			return fmt.Errorf("the %s %s must be one of %q", kind, f.Name, f.Enum)
		}
	}
	return nil
}

// checkHandshake holds a request to the bindings of every channel at its path.
// A server that knows no channel yet takes all.
func checkHandshake(channels []*provider.Channel, path string, r *http.Request) (status int, err error) {
	found := len(channels) == 0
	for _, c := range channels {
		if _, ok := addressAt(c.Template(), path); !ok {
			continue
		}
		found = true
		if err := (handshake{r.URL.Query(), r.Header}).check(wsbinding.Of(c)); err != nil {
			return http.StatusBadRequest, err
		}
	}
	if !found {
		return http.StatusNotFound, errors.New("no channel has this path")
	}
	return http.StatusOK, nil
}
