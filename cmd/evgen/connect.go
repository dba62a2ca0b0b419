package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

const keysVariable = "EVGEN_KEYS"

// namedValues is a repeatable flag of the form NAME=VALUE.
type namedValues provider.Headers

func (p *namedValues) String() string { return "" }
func (p *namedValues) Type() string   { return "NAME=VALUE" }

func (p *namedValues) Set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok || name == "" {
		return errors.New("it is not of the form NAME=VALUE")
	}
	(*provider.Headers)(p).Set(name, value)
	return nil
}

// loadLive is load for a command that reads or writes the document's events.
func (f *documentFlags) loadLive(cmd *cobra.Command, path string) (*live.Document, error) {
	var diags diag.List
	opts, err := f.options(cmd)
	if err != nil {
		return nil, err
	}
	doc := live.Load(path, opts, &diags)
	if diags.HasErrors() {
		return nil, report(cmd, &diags)
	}
	return doc, nil
}

// brokerFlags are the flags of every command that connects to a broker.
type brokerFlags struct {
	documentFlags
	serverName, url, address string
	variables, query, header namedValues
	ca, cert, certKey        string
	keysFile, registry       string
	noCreate, decrypt        bool
	timeout                  time.Duration

	// extra holds a command's own options of the bus.
	extra []bus.Option

	// open sets these.
	doc    *live.Document
	server provider.Server
	keys   *crypto.Keyring
}

func (f *brokerFlags) register(cmd *cobra.Command) {
	f.documentFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.serverName, "server", "s", "", "the `NAME` of the document's server, where it has several")
	flags.StringVar(&f.url, "url", "", "connect to this `URL` in place of the document's")
	flags.Var(&f.variables, "var", "a variable of the server's URL (repeatable)")
	flags.StringVar(&f.address, "address", "", "the `ADDRESS` of a channel that has none in the document")
	flags.StringVar(&f.keysFile, "keys", "", "read the keys of encrypted messages from `FILE` in place of $"+keysVariable)
	flags.StringVar(&f.ca, "tls-ca", "", "trust the certificates in this PEM `FILE`")
	flags.StringVar(&f.cert, "tls-cert", "", "present the client certificate in this PEM `FILE`")
	flags.StringVar(&f.certKey, "tls-key", "", "the PEM `FILE` with the key of --tls-cert")
	flags.StringVar(&f.registry, "schema-registry", "", "the `URL` of the registry of Avro and Protobuf schemas")
	flags.Var(&f.query, "ws-query", "a query parameter of a WebSocket handshake (repeatable)")
	flags.Var(&f.header, "ws-header", "a header of a WebSocket handshake (repeatable)")
	flags.BoolVar(&f.noCreate, "no-create", false, "fail where a stream, topic or queue is missing; only pub and replay would create one")
	flags.DurationVar(&f.timeout, "timeout", 15*time.Second, "how long to wait for the connection, and for each publish")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.ValidArgsFunction = completeDocuments
}

func (f *brokerFlags) registerDecrypt(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.decrypt, "decrypt", false, "print the payloads of encrypted messages in the clear")
}

// open reads the document and the keys, and picks the server. It connects to nothing.
func (f *brokerFlags) open(cmd *cobra.Command, path string) (err error) {
	if f.timeout <= 0 {
		return usagef("--timeout must be more than zero")
	}
	f.doc, err = f.loadLive(cmd, path)
	if err != nil {
		return err
	}
	f.server, err = f.doc.Server(f.serverName, f.url)
	if err != nil {
		return usageError{err}
	}
	switch {
	case f.keysFile != "":
		f.keys, err = crypto.Load(cmd.Context(), crypto.File(f.keysFile))
	case os.Getenv(keysVariable) != "":
		f.keys, err = crypto.Load(cmd.Context(), crypto.Env(keysVariable))
	case f.decrypt:
		err = needKeys("--decrypt")
	}
	return err
}

func needKeys(what string) error {
	return usagef("%s needs keys: pass --keys, or set %s", what, keysVariable)
}

// connected runs work on a connection to the server that open picked.
func (f *brokerFlags) connected(cmd *cobra.Command, purpose live.Purpose, work func(*live.Session) error) error {
	opts, err := f.busOptions(cmd)
	if err != nil {
		return err
	}
	holdSignals(cmd)
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	session, err := f.doc.Connect(ctx, purpose, f.server, f.keys, append(opts, f.extra...)...)
	if err == nil {
		session.Reveal = f.decrypt
		session.RequireChannels = f.noCreate
		err = work(session)
		if closeErr := session.Close(cmd.Context()); err == nil {
			err = closeErr
		}
	}
	if err == nil || errors.Is(err, errReported) {
		return err
	}
	return errors.New(printable(asFlags.Replace(err.Error())))
}

// asFlags names the flag where the runtime's errors name its option.
var asFlags = strings.NewReplacer(
	"bus.WithVariable", "--var", "bus.WithSchemaRegistry", "--schema-registry", "bus.WithTLS", "--tls-cert",
	"bus.WithHandshakeQuery", "--ws-query", "bus.WithHandshakeHeader", "--ws-header",
	`add import _ "github.com/evgen-dev/evgen/runtime/provider/memory"`, "it exists only within one process, so start a broker with evgen-broker",
	"implement provider.Provider and use bus.New", "pass the --url of a broker that evgen knows", "\n", "; ")

func (f *brokerFlags) busOptions(cmd *cobra.Command) ([]bus.Option, error) {
	opts := []bus.Option{
		bus.WithLogger(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))),
		bus.WithPublishTimeout(f.timeout), bus.WithShutdownTimeout(f.timeout), bus.WithSchemaRegistry(confluent.Config{URL: f.registry}),
	}
	add := func(values namedValues, option func(name, value string) bus.Option) {
		for _, v := range values {
			opts = append(opts, option(v.Name, v.Value))
		}
	}
	add(f.variables, bus.WithVariable)
	add(f.query, bus.WithHandshakeQuery)
	add(f.header, bus.WithHandshakeHeader)
	if f.noCreate {
		opts = append(opts, bus.WithoutCreation())
	}
	if f.ca == "" && f.cert == "" {
		return opts, nil
	}
	config, err := f.tlsConfig()
	return append(opts, bus.WithTLS(config)), err
}

func (f *brokerFlags) tlsConfig() (*tls.Config, error) {
	config := new(tls.Config)
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.ca)
		}
	}
	if f.cert != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.certKey)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", f.cert, f.certKey, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// messageNames turns the names that a user gave into those on the wire.
func (f *brokerFlags) messageNames(given []string) ([]string, error) {
	names := make([]string, len(given))
	for i, name := range given {
		var err error
		names[i], err = f.doc.Type(name)
		if err != nil {
			return nil, usageError{err}
		}
	}
	return names, nil
}
