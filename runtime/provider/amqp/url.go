package amqp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// urlOptions are the settings in the query of RabbitMQ's URLs. Zero means the default.
type urlOptions struct {
	heartbeat, connectionTimeout time.Duration
	// mechanisms lists the SASL mechanisms to offer, in upper case.
	mechanisms []string
}

// readURLOptions reads the URL's query. It applies the TLS settings to config.
func readURLOptions(config *provider.Config, secure bool) (urlOptions, error) {
	var options urlOptions
	query, err := url.ParseQuery(config.URL.RawQuery)
	if err != nil {
		return options, errors.New("it is malformed") // the cause would quote what may be a secret
	}
	usesTLS := false
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch name {
		case "heartbeat":
			options.heartbeat, err = parseDuration(query.Get(name), time.Second, 16)
		case "connection_timeout":
			options.connectionTimeout, err = parseDuration(query.Get(name), time.Millisecond, 32)
		case "auth_mechanism":
			options.mechanisms, err = parseMechanisms(query[name])
		case "cacertfile", "certfile", "keyfile", "server_name_indication":
			usesTLS = true
			if !secure && config.TLS == nil {
				err = errors.New("it needs the scheme amqps")
			}
		default:
			config.Logger.Warn("a parameter of the URL's query has no effect", "parameter", name)
		}
		if err != nil {
			return options, fmt.Errorf("%s: %w", name, err)
		}
	}
	if usesTLS {
		config.TLS, err = tlsFromQuery(config.TLS, query)
	}
	return options, err
}

func parseDuration(text string, unit time.Duration, bits int) (time.Duration, error) {
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("want a whole number from 0 to %d", uint64(1)<<bits-1)
	}
	return time.Duration(n) * unit, nil
}

func parseMechanisms(names []string) ([]string, error) {
	var mechanisms []string
	for _, name := range names {
		name = strings.ToUpper(name)
		if name != mechanismPlain && name != mechanismAMQPlain && name != mechanismExternal {
			return nil, fmt.Errorf("want plain, amqplain or external: %w", provider.ErrUnsupported)
		}
		mechanisms = append(mechanisms, name)
	}
	return mechanisms, nil
}

// tlsFromQuery returns a copy of given, which may be nil, with the query's settings.
func tlsFromQuery(given *tls.Config, query url.Values) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if given != nil {
		config = given.Clone()
	}
	if query.Has("server_name_indication") {
		config.ServerName = query.Get("server_name_indication")
	}
	if query.Has("cacertfile") {
		pem, err := os.ReadFile(query.Get("cacertfile"))
		if err != nil {
			return nil, fmt.Errorf("cacertfile: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("cacertfile: %s holds no PEM certificate", query.Get("cacertfile"))
		}
	}
	if query.Has("certfile") != query.Has("keyfile") {
		return nil, errors.New("certfile and keyfile need each other")
	}
	if query.Has("certfile") {
		pair, err := tls.LoadX509KeyPair(query.Get("certfile"), query.Get("keyfile"))
		if err != nil {
			return nil, fmt.Errorf("certfile and keyfile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
