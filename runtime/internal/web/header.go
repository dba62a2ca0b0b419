package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// CheckHeaders refuses headers that would not arrive as they are.
func CheckHeaders(header http.Header) error {
	for name, values := range header {
		for _, value := range values {
			if err := CheckHeader(name, value); err != nil {
				return err
			}
			if value != strings.Trim(value, " \t") {
				return fmt.Errorf("header %q: HTTP would drop the spaces around its value", name)
			}
		}
	}
	return nil
}

// CheckFields holds a request to a binding, and reports each field that breaks it.
func CheckFields(query url.Values, header http.Header, queryFields, headerFields []provider.Field) error {
	var errs []error
	for _, f := range queryFields {
		errs = append(errs, f.Check("query parameter", query[f.Name]))
	}
	for _, f := range headerFields {
		if !slices.Contains(framingHeaders, strings.ToLower(f.Name)) {
			errs = append(errs, f.Check("header", header.Values(f.Name)))
		}
	}
	return errors.Join(errs...)
}

var (
	// framingHeaders are net/http's own to write and read.
	framingHeaders = []string{"connection", "content-length", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
	// requestHeaders and requestPrefixes are about the request and its sender. They belong to a message only if it declares them.
	requestHeaders  = []string{"authorization", "cache-control", "cookie", "date", "expect", "forwarded", "origin", "referer", "server", "set-cookie", "user-agent", "via"}
	requestPrefixes = []string{"accept", "content-", "proxy-", "sec-", "webhook-", "x-forwarded-"}
)

// IsAboutRequest reports whether a header, named in lower case, is HTTP's own and not a message's.
func IsAboutRequest(name string) bool {
	return slices.Contains(framingHeaders, name) || slices.Contains(requestHeaders, name) ||
		slices.ContainsFunc(requestPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
