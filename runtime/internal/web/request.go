package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Additions returns what each request has of the server's URL and of the caller's options.
func Additions(c provider.Config) (url.Values, http.Header) {
	query := c.URL.Query()
	maps.Copy(query, c.Query)
	header := http.Header{}
	for name, values := range c.Header {
		header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	return query, header
}

// CanCarry reports whether a request can carry the credentials of a scheme.
func CanCarry(s provider.SecurityScheme) bool {
	return s.Type == "httpApiKey" || providerkit.IsPlainScheme(s)
}

// AddCredentials puts a token where the server's security scheme says, or else sends it as a bearer token.
func AddCredentials(query url.Values, header http.Header, c provider.Config, secrets provider.Credentials) error {
	scheme, err := providerkit.ChooseScheme(c, secrets, CanCarry)
	if err != nil {
		return err
	}
	request := &http.Request{Header: header}
	if secrets.User != "" {
		request.SetBasicAuth(secrets.User, secrets.Password)
	}
	token := secrets.Token
	switch {
	case token == "":
	case scheme.Type == "apiKey" && scheme.In == "user":
		request.SetBasicAuth(token, secrets.Password)
	case scheme.Type == "apiKey" && scheme.In == "password":
		request.SetBasicAuth(secrets.User, token)
	case scheme.Type != "httpApiKey":
		header.Set("Authorization", "Bearer "+token)
	case scheme.In == "query":
		query.Set(scheme.Name, token)
	case scheme.In == "cookie":
		request.AddCookie(&http.Cookie{Name: scheme.Name, Value: token})
	default:
		header.Set(scheme.Name, token)
	}
	return nil
}

// ReadCredentials returns what [AddCredentials] put in a request for a scheme. It is zero if that is missing.
func ReadCredentials(r *http.Request, scheme provider.SecurityScheme) provider.Credentials {
	user, password, _ := r.BasicAuth()
	var token string
	switch {
	case scheme.Type == "apiKey" && scheme.In == "user":
		token = user
	case scheme.Type == "apiKey" && scheme.In == "password":
		token = password
	case scheme.Type == "userPassword", scheme.Type == "plain", strings.EqualFold(scheme.Scheme, "basic"):
		return provider.Credentials{User: user, Password: password}
	case scheme.Type != "httpApiKey":
		if kind, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(kind, "Bearer") {
			token = rest
		}
	case scheme.In == "query":
		token = r.URL.Query().Get(scheme.Name)
	case scheme.In == "cookie":
		if cookie, err := r.Cookie(scheme.Name); err == nil {
			token = cookie.Value
		}
	default:
		token = r.Header.Get(scheme.Name)
	}
	return provider.Credentials{Token: token}
}

// AddDefaults gives the required fields of a binding their default, where the request lacks them.
func AddDefaults(query url.Values, header http.Header, queryFields, headerFields []provider.Field) {
	for _, f := range queryFields {
		if f.Required && f.Default != "" && !query.Has(f.Name) {
			query.Set(f.Name, f.Default)
		}
	}
	for _, f := range headerFields {
		if f.Required && f.Default != "" && header.Values(f.Name) == nil {
			header.Set(f.Name, f.Default)
		}
	}
}
