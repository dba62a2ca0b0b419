package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/sync/semaphore"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Dial connects to a cluster. The bus calls it for servers of Kafka's protocols.
func Dial(ctx context.Context, config provider.Config) (provider.Provider, error) {
	if len(config.Hosts) == 0 {
		return nil, errors.New("kafka: the server's URL has no host")
	}
	mechanisms, err := mechanisms(config)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	// A cluster may offer several mechanisms and know the user under only one.
	var failures []error
	for _, mechanism := range mechanisms {
		c, err := connect(ctx, config, mechanism)
		if err == nil {
			return c, nil
		}
		if mechanism != nil {
			err = fmt.Errorf("with SASL %s: %w", mechanism.Name(), err)
		} else if len(config.Server.Security) > 0 {
			err = fmt.Errorf("%w (the server has security schemes, and no user or token was given)", err)
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("kafka: connect to %s: %w", strings.Join(config.Hosts, ","), errors.Join(failures...))
}

func connect(ctx context.Context, config provider.Config, mechanism sasl.Mechanism) (*conn, error) {
	c := &conn{
		options:   clientOptions(config),
		noCreate:  config.NoCreate,
		log:       cmp.Or(config.Logger, slog.Default()),
		buffer:    semaphore.NewWeighted(bufferBytes),
		consumers: map[*consumer]struct{}{},
		held:      map[string]offsets{},
	}
	if mechanism != nil {
		c.options = append(c.options, kgo.SASL(mechanism))
	}
	c.life, c.end = context.WithCancel(context.Background())
	var err error
	c.client, err = c.newClient(c.life,
		// Callers wait for their publish, and batches still form behind a request in flight.
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(c.limit),
		kgo.MaxBufferedRecords(math.MaxInt32), // c.buffer is the bound
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.AllowIdempotentProduceCancellation(),
	)
	if err != nil {
		c.end()
		return nil, err
	}
	c.admin = kadm.NewClient(c.client)
	if err := c.client.Ping(ctx); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	return c, nil
}

func clientOptions(config provider.Config) []kgo.Opt {
	// Later versions name topics by id, and commits here are made by name.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	options := []kgo.Opt{
		kgo.SeedBrokers(config.Hosts...),
		kgo.ClientID(slug(cmp.Or(config.Application, "evgen"))),
		kgo.MaxVersions(versions),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.MetadataMaxAge(30 * time.Second),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(25*time.Millisecond<<min(failures, 6), time.Second)
		}),
	}
	const secure = "kafka-secure"
	if config.TLS != nil || config.Server.Protocol == secure || config.URL != nil && config.URL.Scheme == secure {
		options = append(options, kgo.DialTLSConfig(cmp.Or(config.TLS, &tls.Config{})))
	}
	return options
}

// mechanisms lists the ways to log in, in the order to try them. A nil one is no login.
func mechanisms(config provider.Config) ([]sasl.Mechanism, error) {
	secret := config.Credentials
	switch {
	case secret.User == "" && secret.Password != "":
		return nil, errors.New("a password was given without a user")
	case secret.User == "" && secret.Token != "":
		return []sasl.Mechanism{oauth.Auth{Token: secret.Token}.AsMechanism()}, nil
	case secret.User == "":
		return []sasl.Mechanism{nil}, nil
	}
	password := cmp.Or(secret.Password, secret.Token)
	salted := scram.Auth{User: secret.User, Pass: password}
	all := []sasl.Mechanism{salted.AsSha512Mechanism(), salted.AsSha256Mechanism(), plain.Auth{User: secret.User, Pass: password}.AsMechanism()}

	var named []sasl.Mechanism
	for _, scheme := range config.Server.Security {
		if i := slices.Index([]string{"scramSha512", "scramSha256", "plain"}, scheme.Type); i >= 0 {
			named = append(named, all[i])
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	if schemes := config.Server.Security; len(schemes) == 1 && schemes[0].Type == "gssapi" {
		return nil, fmt.Errorf("the security scheme gssapi: %w", provider.ErrUnsupported)
	}
	return all, nil
}
