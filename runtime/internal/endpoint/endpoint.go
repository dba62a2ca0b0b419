// Package endpoint turns a document's server into the address and secrets that a provider dials with.
package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Configure completes c for a server, with the caller's values for its variables.
func Configure(c provider.Config, server provider.Server, variables map[string]string) (provider.Config, error) {
	raw, err := expand(server, variables)
	if err != nil {
		return c, err
	}
	c.URL, c.Hosts, err = parseURL(raw, server.Protocol)
	if err != nil {
		return c, err
	}
	c.Server = server
	c.Server.Protocol = provider.ProtocolOf(server.Protocol, c.URL.Scheme)
	if c.Credentials == (provider.Credentials{}) {
		c.Credentials = Credentials(server, c.URL.User)
	}
	c.URL.User = nil
	c.Server.URL = c.URL.Scheme + "://" + c.URL.Host + c.URL.EscapedPath()
	return c, nil
}

// Dialer returns the dialer that is registered for a protocol.
func Dialer(protocol string) (provider.Dialer, error) {
	if dial, ok := provider.Lookup(protocol); ok {
		return dial, nil
	}
	if path := provider.Package(protocol); path != "" {
		return nil, fmt.Errorf("no provider for %s is linked: add import _ %q", protocol, path)
	}
	return nil, fmt.Errorf("there is no provider for the protocol %q: implement provider.Provider and use bus.New", protocol)
}

// expand fills the variables of the server's URL.
func expand(server provider.Server, variables map[string]string) (string, error) {
	for name := range variables {
		if !slices.ContainsFunc(server.Variables, func(v provider.Param) bool { return v.Name == name }) && !strings.Contains(server.URL, "{"+name+"}") {
			return "", fmt.Errorf("server %s has no variable %s", server.Name, name)
		}
	}
	template := (&provider.Channel{Address: server.URL, Params: server.Variables}).Template()
	raw := template.Literals()[0]
	for i, v := range template.Params() {
		value, given := variables[v.Name]
		switch {
		case !given && v.Default == "":
			return "", fmt.Errorf("server %s needs a value for {%s}: pass bus.WithVariable", server.Name, v.Name)
		case !given:
			value = v.Default
		case len(v.Enum) > 0 && !slices.Contains(v.Enum, value):
			return "", fmt.Errorf("variable %s of server %s must be one of %s", v.Name, server.Name, strings.Join(v.Enum, ", "))
		}
		raw += value + template.Literals()[i+1]
	}
	return raw, nil
}

// parseURL reads a URL whose host may be a list, in which each entry may repeat
// the scheme and the user. Its errors quote none of the URL, which may hold a password.
func parseURL(raw, protocol string) (*url.URL, []string, error) {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(raw), "://")
	if !ok {
		scheme, rest = protocol, scheme
	}
	if scheme == "" {
		return nil, nil, errors.New("the URL needs a scheme, as in nats://127.0.0.1:4222")
	}
	rest = strings.ReplaceAll(strings.ReplaceAll(rest, ", ", ","), ","+scheme+"://", ",")
	end := strings.IndexAny(rest+"/", "/?#")
	authority := rest[:end]
	tail := rest[end:]
	user := authority[:strings.IndexByte(authority, '@')+1]
	hosts := strings.Split(authority[len(user):], ",")
	for i, host := range hosts {
		hosts[i] = strings.TrimPrefix(host, user)
	}
	u, err := url.Parse(scheme + "://" + user + hosts[0] + tail)
	// A secret with a slash would pass for a host, and be quoted and looked up as one.
	pathless := !provider.HasPaths(scheme)
	if err != nil || strings.Contains(strings.Join(hosts, ""), "@") || pathless && strings.Contains(tail, "@") {
		return nil, nil, errors.New("the URL is malformed: check its host and port, and percent-encode a password")
	}
	return u, hosts, nil
}

// Credentials takes the URL's user, or else the environment's. The variables
// with no server's name go only to a server that asks for security or was given
// as a URL, so that they do not reach a stranger's.
func Credentials(server provider.Server, user *url.Userinfo) provider.Credentials {
	if password, ok := user.Password(); ok {
		return provider.Credentials{User: user.Username(), Password: password}
	}
	var prefixes []string
	if server.Name != "" {
		prefixes = append(prefixes, "EVGEN_"+strings.Map(envRune, server.Name)+"_")
	}
	if server.Name == "" || len(server.Security) > 0 {
		prefixes = append(prefixes, "EVGEN_")
	}
	var c provider.Credentials
	for _, p := range prefixes {
		if c == (provider.Credentials{}) {
			c = provider.Credentials{
				User: os.Getenv(p + "USER"), Password: os.Getenv(p + "PASSWORD"),
				Token: os.Getenv(p + "TOKEN"), File: os.Getenv(p + "CREDENTIALS_FILE"),
			}
		}
	}
	c.User = cmp.Or(user.Username(), c.User)
	return c
}

func envRune(r rune) rune {
	if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return unicode.ToUpper(r)
	}
	return '_'
}
