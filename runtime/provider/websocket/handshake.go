package websocket

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

// handshake is what a client sends beside the path.
type handshake struct {
	query  url.Values
	header http.Header
}

// complete adds the defaults of the binding's required fields, and returns an
// error if the handshake still breaks the binding.
func (h handshake) complete(b wsbinding.Channel) error {
	// The library adds the protocol's own headers later, although a binding may list them.
	b.Headers = slices.DeleteFunc(slices.Clone(b.Headers), func(f provider.Field) bool {
		name := http.CanonicalHeaderKey(f.Name)
		return name == "Connection" || name == "Upgrade" || strings.HasPrefix(name, "Sec-Websocket-") && !isSubprotocol(f)
	})
	for _, f := range b.Headers {
		if isSubprotocol(f) && h.header.Values(f.Name) == nil {
			h.offer(subprotocolsOf(f))
		}
	}
	web.AddDefaults(h.query, h.header, b.Query, b.Headers)
	return h.check(b)
}

func (h handshake) check(b wsbinding.Channel) error {
	var errs []error
	var plain []provider.Field
	for _, f := range b.Headers {
		if isSubprotocol(f) {
			errs = append(errs, checkSubprotocols(f, offered(h.header)))
		} else {
			plain = append(plain, f)
		}
	}
	errs = append(errs, web.CheckFields(h.query, h.header, b.Query, plain))
	return errors.Join(errs...)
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
