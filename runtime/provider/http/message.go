package http

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/internal/percent"
	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
)

// headerOf checks a message, and returns its HTTP header.
func headerOf(m *provider.Outgoing, maxSize int) (http.Header, error) {
	if m.Expect.Scope != provider.ExpectNothing {
		return nil, fmt.Errorf("http: expected sequence: %w", provider.ErrUnsupported)
	}
	if len(m.Body) > maxSize {
		return nil, fmt.Errorf("http: %w: %d bytes, and the limit is %d", provider.ErrTooLarge, len(m.Body), maxSize)
	}
	header := http.Header{}
	contentType := m.ContentType
	for _, h := range m.Headers {
		if h.Name == "ce-datacontenttype" { // in HTTP, CloudEvents allows it only as Content-Type
			contentType = cmp.Or(contentType, percent.Decode(h.Value))
			continue
		}
		header.Add(h.Name, h.Value)
	}
	web.AddDefaults(nil, header, nil, provider.BindingOf[httpbinding.Message](m.Bindings).Headers)
	contentType = cmp.Or(contentType, header.Get("Content-Type"), httpbinding.Of(m.Channel).ContentType)
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	if err := web.CheckHeaders(header); err != nil {
		return nil, fmt.Errorf("http: %w: %w", err, provider.ErrUnsupported)
	}
	return header, nil
}

// readMessage returns a received message with no address. Its headers' names are in lower case, unless the channel declares them.
func readMessage(header http.Header, body []byte, c httpbinding.Channel) provider.Message {
	m := provider.Message{ContentType: header.Get("Content-Type"), Body: body}
	for name, values := range header {
		name = strings.ToLower(name)
		declared := slices.IndexFunc(c.Headers, func(other string) bool { return strings.EqualFold(name, other) })
		switch {
		case declared >= 0:
			name = c.Headers[declared]
		case web.IsAboutRequest(name), c.OnlyThose && !strings.HasPrefix(name, "ce-"):
			continue
		}
		for _, value := range values {
			m.Headers = append(m.Headers, provider.Header{Name: name, Value: value})
		}
	}
	return m
}
