package http

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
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
	if err := checkHeader(header); err != nil {
		return nil, fmt.Errorf("http: %w: %w", err, provider.ErrUnsupported)
	}
	return header, nil
}

func checkHeader(header http.Header) error {
	for name, values := range header {
		for _, value := range values {
			if err := web.CheckHeader(name, value); err != nil {
				return err
			}
			if value != strings.Trim(value, " \t") {
				return fmt.Errorf("header %q: HTTP would drop the spaces around its value", name)
			}
		}
	}
	return nil
}

// checkFields holds a request to a binding.
func checkFields(query url.Values, header http.Header, queryFields, headerFields []provider.Field) error {
	for _, f := range queryFields {
		if err := f.Check("query parameter", query[f.Name]); err != nil {
			return err
		}
	}
	for _, f := range headerFields {
		if slices.Contains(framingHeaders, strings.ToLower(f.Name)) {
			continue
		}
		if err := f.Check("header", header.Values(f.Name)); err != nil {
			return err
		}
	}
	return nil
}

var (
	// framingHeaders are net/http's own to write and read.
	framingHeaders = []string{"connection", "content-length", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
	// requestHeaders and requestPrefixes are about the request and its sender. They belong to a message only if it declares them.
	requestHeaders  = []string{"authorization", "cache-control", "cookie", "date", "expect", "forwarded", "origin", "referer", "server", "set-cookie", "user-agent", "via"}
	requestPrefixes = []string{"accept", "content-", "proxy-", "sec-", "webhook-", "x-forwarded-"}
)

// readMessage returns a received message with no address. Its headers' names are in lower case, unless the channel declares them.
func readMessage(header http.Header, body []byte, c httpbinding.Channel) provider.Message {
	m := provider.Message{ContentType: header.Get("Content-Type"), Body: body}
	for name, values := range header {
		name = strings.ToLower(name)
		declared := slices.IndexFunc(c.Headers, func(other string) bool { return strings.EqualFold(name, other) })
		switch {
		case declared >= 0:
			name = c.Headers[declared]
		case isAboutRequest(name), c.OnlyThose && !strings.HasPrefix(name, "ce-"):
			continue
		}
		for _, value := range values {
			m.Headers = append(m.Headers, provider.Header{Name: name, Value: value})
		}
	}
	return m
}

func isAboutRequest(name string) bool {
	return slices.Contains(framingHeaders, name) || slices.Contains(requestHeaders, name) ||
		slices.ContainsFunc(requestPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
