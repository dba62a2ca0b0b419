package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/endpoint"
	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Settings are what the options of package bus set. Those describe each.
type Settings struct {
	Application     string
	Logger          *slog.Logger
	Keys            Keys
	Keyless         bool
	Validator       Validator
	Interceptors    []Interceptor
	Clock           engine.Clock
	DeadLetters     DeadLetterHandler
	PublishTimeout  time.Duration
	ShutdownTimeout time.Duration
	Registry        model.RegistryConfig
	WithoutGroups   bool

	// The rest is read by Connect alone.
	Dial      provider.Config
	Dialer    provider.Dialer
	Variables map[string]string
}

// Keys is bus.Keys.
type Keys interface {
	Seal(dst, plaintext []byte, eventID, eventType string) ([]byte, error)
	Sealed(body []byte) bool
	Open(frame []byte) (plaintext []byte, eventID, eventType string, err error)
}

// Validator is bus.Validator.
type Validator interface {
	ValidateEvent(eventType string, version int, payload []byte) error
}

// DefaultSettings returns the settings of a bus with no options.
func DefaultSettings() Settings {
	return Settings{
		Logger:          slog.Default(),
		Clock:           systemClock{},
		PublishTimeout:  10 * time.Second,
		ShutdownTimeout: 25 * time.Second,
		Dial:            provider.Config{Query: url.Values{}, Header: map[string][]string{}},
		Variables:       map[string]string{},
	}
}

type systemClock struct{}

func (systemClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

// Connect dials a server and prepares it for the document.
func Connect(ctx context.Context, d *model.Document, server provider.Server, s Settings) (*Bus, error) {
	if err := s.checkKeys(d); err != nil {
		return nil, err
	}
	config, dial, err := s.configure(ctx, d, server)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	p, err := dial(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.URL.Host, err)
	}
	b := New(p, s)
	b.server = config.Server
	if err := b.Prepare(ctx, d); err != nil {
		return nil, errors.Join(fmt.Errorf("prepare %s: %w", config.URL.Host, err), b.Close(context.WithoutCancel(ctx)))
	}
	return b, nil
}

func (s *Settings) configure(ctx context.Context, d *model.Document, server provider.Server) (provider.Config, provider.Dialer, error) {
	config := s.Dial
	config.Logger = s.Logger
	config.Application = cmp.Or(s.Application, d.Source())
	var err error
	config.Credentials, err = config.CurrentCredentials(ctx)
	if err != nil {
		return config, nil, err
	}
	config, err = endpoint.Configure(config, server, s.Variables)
	if err != nil || s.Dialer != nil {
		return config, s.Dialer, err
	}
	dial, err := endpoint.Dialer(config.Server.Protocol)
	return config, dial, err
}

func (s *Settings) checkKeys(d *model.Document) error {
	for _, c := range d.Channels() {
		for _, m := range c.Messages {
			if err := s.needKeys(m); err != nil && !s.Keyless {
				return fmt.Errorf("%w, or bus.WithoutKeys in a program that does not use it", err)
			}
		}
	}
	return nil
}

func (s *Settings) needKeys(m model.Message) error {
	if m.Info().Encrypt && s.Keys == nil {
		return fmt.Errorf("message %s is encrypted and the bus has no keys: pass bus.WithKeys", m.Name())
	}
	return nil
}
