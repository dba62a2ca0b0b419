package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
	"golang.org/x/sync/semaphore"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Dial connects to a cluster. The bus calls it for servers of Kafka's protocols.
func Dial(ctx context.Context, config provider.Config) (provider.Provider, error) {
	return dial(ctx, config, nil)
}

// Dialer returns a dialer for bus.WithDialer that gives options to each franz-go
// client: compression, a SASL mechanism such as AWS's IAM, a group's assignors.
//
// They replace the provider's defaults, and [kgo.SASL] replaces the login that
// the document and the credentials would pick. The provider keeps control of
// commits, session timeouts, the isolation level and a consumer's refreshes of
// metadata. The dialer refuses options that choose what to consume, or that turn
// on transactions, static membership or the server-side assignor.
func Dialer(options ...kgo.Opt) provider.Dialer {
	return func(ctx context.Context, config provider.Config) (provider.Provider, error) {
		return dial(ctx, config, options)
	}
}

func dial(ctx context.Context, config provider.Config, custom []kgo.Opt) (provider.Provider, error) {
	if len(config.Hosts) == 0 {
		return nil, errors.New("kafka: the server's URL has no host")
	}
	customLogin, err := checkOptions(custom)
	if err != nil {
		return nil, fmt.Errorf("kafka: client options: %w", err)
	}
	logins := []sasl.Mechanism{nil}
	if !customLogin {
		logins, err = mechanisms(config)
		if err != nil {
			return nil, fmt.Errorf("kafka: %w", err)
		}
	}
	// A cluster may offer several mechanisms and know the user under only one.
	var failures []error
	for _, mechanism := range logins {
		c, err := connect(ctx, config, mechanism, custom)
		if err == nil {
			return c, nil
		}
		if mechanism != nil {
			err = fmt.Errorf("with SASL %s: %w", mechanism.Name(), err)
		} else if !customLogin && len(config.Server.Security) > 0 {
			err = fmt.Errorf("%w (the server has security schemes, and no user or token was given)", err)
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("kafka: connect to %s: %w", strings.Join(config.Hosts, ","), errors.Join(failures...))
}

// refusedOptions would take from the provider what its guarantees rest on.
var refusedOptions = []string{
	"ConsumerGroup", "ConsumeTopics", "ConsumePartitions", "ConsumeRegex",
	"InstanceID", "ServerSideBalancer", "TransactionalID", "ManualFlushing",
}

// checkOptions refuses options that the provider cannot work with, and reports whether they set up SASL.
func checkOptions(options []kgo.Opt) (hasLogin bool, err error) {
	if len(options) == 0 {
		return false, nil
	}
	// Only a client can tell what its options are. This one is given no way to connect.
	ended, end := context.WithCancel(context.Background())
	end()
	client, err := kgo.NewClient(append(slices.Clip(options), kgo.WithContext(ended))...)
	if err != nil {
		return false, err
	}
	defer client.Close()
	for _, name := range refusedOptions {
		if isSet(client.OptValue(name)) {
			return false, fmt.Errorf("kgo.%s: %w", name, provider.ErrUnsupported)
		}
	}
	if client.OptValue(kgo.RequiredAcks) != kgo.AllISRAcks() {
		return false, fmt.Errorf("kgo.RequiredAcks, since a confirmed event could be lost: %w", provider.ErrUnsupported)
	}
	return isSet(client.OptValue(kgo.SASL)), nil
}

func isSet(option any) bool {
	switch value := reflect.ValueOf(option); value.Kind() {
	case reflect.Invalid:
		return false
	case reflect.Slice, reflect.Map:
		return value.Len() > 0
	default:
		return !value.IsZero()
	}
}

func connect(ctx context.Context, config provider.Config, mechanism sasl.Mechanism, custom []kgo.Opt) (*conn, error) {
	c := &conn{
		options:      slices.Concat(defaultOptions(config), custom, []kgo.Opt{commitByName()}),
		application:  cmp.Or(config.Application, "evgen"),
		noCreate:     config.NoCreate,
		log:          cmp.Or(config.Logger, slog.Default()),
		buffer:       semaphore.NewWeighted(bufferBytes),
		consumers:    map[*consumer]struct{}{},
		held:         map[string]commits{},
		ensureLocks:  map[string]*semaphore.Weighted{},
		indexes:      map[string]*letterIndex{},
		letterTopics: map[string]struct{}{},
		ends:         map[int32]*sharedRequest[partitionID, int64]{},
	}
	c.namedTopics.request = c.requestMetadata
	c.allTopics.request = c.requestMetadata
	if mechanism != nil {
		c.options = append(c.options, kgo.SASL(mechanism))
	}
	c.life, c.end = context.WithCancel(context.Background())
	var err error
	c.client, err = c.newClient(c.life,
		kgo.ProducerBatchMaxBytesFn(c.limit),
		kgo.MaxBufferedRecords(math.MaxInt32), // c.buffer is the bound
		kgo.AllowIdempotentProduceCancellation(),
	)
	if err != nil {
		c.end()
		return nil, err
	}
	c.heartbeats, err = c.newClient(c.life)
	if err != nil {
		c.end()
		c.client.Close()
		return nil, err
	}
	c.admin = kadm.NewClient(c.client)
	if err := c.client.Ping(ctx); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	return c, nil
}

// defaultOptions are those that a caller of [Dialer] may replace.
func defaultOptions(config provider.Config) []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(config.Hosts...),
		kgo.ClientID(slug(cmp.Or(config.Application, "evgen"))),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.MetadataMaxAge(30 * time.Second),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return min(25*time.Millisecond<<min(failures, 6), time.Second)
		}),
		// Callers wait for their publish, and batches still form behind a request in flight.
		kgo.ProducerLinger(0),
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxWait(fetchWait),
	}
	const secure = "kafka-secure"
	if config.TLS != nil || config.Server.Protocol == secure || config.URL != nil && config.URL.Scheme == secure {
		options = append(options, kgo.DialTLSConfig(cmp.Or(config.TLS, &tls.Config{})))
	}
	return options
}

// commitByName avoids the later versions of two requests, which name topics by id.
func commitByName() kgo.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	return kgo.MaxVersions(versions)
}
