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
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

// handshake is what a client sends beside the path.
type handshake struct {
	query  url.Values
	header http.Header
}

// newHandshake joins the URL's query and the caller's additions.
func newHandshake(c provider.Config) handshake {
	h := handshake{c.URL.Query(), http.Header{}}
	maps.Copy(h.query, c.Query)
	for name, values := range c.Header {
		h.header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	return h
}

func chooseScheme(c provider.Config, secrets provider.Credentials) (provider.SecurityScheme, error) {
	return providerkit.ChooseScheme(c, secrets, func(s provider.SecurityScheme) bool {
		return s.Type == "httpApiKey" || providerkit.IsPlainScheme(s)
	})
}

// addCredentials puts a token where the scheme says, or else sends it as a bearer token.
func (h handshake) addCredentials(secrets provider.Credentials, scheme provider.SecurityScheme) {
	if secrets.User != "" {
		h.setBasicAuth(secrets.User, secrets.Password)
	}
	token := secrets.Token
	switch {
	case token == "":
	case scheme.Type == "apiKey" && scheme.In == "user":
		h.setBasicAuth(token, secrets.Password)
	case scheme.Type == "apiKey" && scheme.In == "password":
		h.setBasicAuth(secrets.User, token)
	case scheme.Type != "httpApiKey":
		h.header.Set("Authorization", "Bearer "+token)
	case scheme.In == "query":
		h.query.Set(scheme.Name, token)
	case scheme.In == "cookie":
		(&http.Request{Header: h.header}).AddCookie(&http.Cookie{Name: scheme.Name, Value: token})
	default:
		h.header.Set(scheme.Name, token)
	}
}

func (h handshake) setBasicAuth(user, password string) {
	h.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

// complete adds the defaults of the binding's required fields, and returns an
// error if the handshake still breaks the binding.
func (h handshake) complete(b wsbinding.Channel) error {
	for _, f := range b.Query {
		if f.Required && f.Default != "" && !h.query.Has(f.Name) {
			h.query.Set(f.Name, f.Default)
		}
	}
	// The library adds the protocol's own headers later, although a binding may list them.
	b.Headers = slices.DeleteFunc(slices.Clone(b.Headers), func(f wsbinding.Field) bool {
		name := http.CanonicalHeaderKey(f.Name)
		return name == "Connection" || name == "Upgrade" || strings.HasPrefix(name, "Sec-Websocket-") && !isSubprotocol(f)
	})
	for _, f := range b.Headers {
		switch {
		case h.header.Values(f.Name) != nil:
		case isSubprotocol(f):
			h.offer(subprotocolsOf(f))
		case f.Required && f.Default != "":
			h.header.Set(f.Name, f.Default)
		}
	}
	return h.check(b)
}

func (h handshake) check(b wsbinding.Channel) error {
	var errs []error
	for _, f := range b.Query {
		errs = append(errs, checkField("query parameter", f, h.query[f.Name]))
	}
	for _, f := range b.Headers {
		switch {
		case strings.EqualFold(f.Name, "Host"):
			// Every request has this one, and net/http keeps it apart.
		case isSubprotocol(f):
			errs = append(errs, checkSubprotocols(f, offered(h.header)))
		default:
			errs = append(errs, checkField("header", f, h.header.Values(f.Name)))
		}
	}
	return errors.Join(errs...)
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

// channelsAt returns those of the channels that connections at path carry.
func channelsAt(channels []*provider.Channel, path string) []*provider.Channel {
	var found []*provider.Channel
	for _, c := range channels {
		if _, ok := addressAt(c.Template(), path); ok {
			found = append(found, c)
		}
	}
	return found
}

// checkHandshake holds a request to the bindings of every channel at its path.
// A server that knows no channel yet takes all.
func checkHandshake(channels []*provider.Channel, path string, r *http.Request) (status int, err error) {
	carried := channelsAt(channels, path)
	if len(carried) == 0 && len(channels) > 0 {
		return http.StatusNotFound, errors.New("no channel has this path")
	}
	for _, c := range carried {
		if err := (handshake{r.URL.Query(), r.Header}).check(wsbinding.Of(c)); err != nil {
			return http.StatusBadRequest, err
		}
	}
	return http.StatusOK, nil
}
