package jetstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// defaultReplicas lets a stream outlive one server of a cluster.
const defaultReplicas = 3

// offlineGrace is how long a server that is starting is waited for, before a stream does without it.
const offlineGrace = time.Second

// accountReplicasKey, in a stream's metadata, holds the replicas that it got
// because the account allowed no more. That number is then no drift.
const accountReplicasKey = "evgen.replicas"

func defaultReplicasFor(c natsjs.StreamConfig) int {
	if allowed, err := strconv.Atoi(c.Metadata[accountReplicasKey]); err == nil {
		return allowed
	}
	return defaultReplicas
}

// clustered tells a stream of a cluster from one of a single server, which
// gives no cluster name, or its own name if it is a leaf node.
func clustered(info *natsjs.StreamInfo) bool {
	return info.Cluster != nil && info.Cluster.Name != "" && info.Cluster.Name != info.Cluster.Leader
}

type streamCreator func(context.Context, natsjs.StreamConfig) (*natsjs.StreamInfo, error)

func (p *Provider) createStream(ctx context.Context, config natsjs.StreamConfig) (*natsjs.StreamInfo, error) {
	if !p.streams.mayCreate(config.Name) {
		return nil, errBeingDeleted
	}
	info, err := call[natsjs.StreamInfo](ctx, p, "STREAM.CREATE."+config.Name, config)
	if err == nil {
		p.streams.saw(config.Name)
	}
	return info, err
}

func (p *Provider) createEventStream(ctx context.Context, config natsjs.StreamConfig) (info *natsjs.StreamInfo, err error) {
	if config.Replicas > 0 {
		info, err = p.createStream(ctx, config)
	} else {
		config.Replicas = defaultReplicas
		info, err = createWithMostReplicas(ctx, config, p.createStream)
	}
	switch {
	case err == nil:
		return info, nil
	case hasCode(err, natsjs.JSErrCodeStreamNameInUse, codeSubjectOverlap):
		err = errors.Join(err, errAgain)
	case hasCode(err, codeMaxBytesRequired):
		err = fmt.Errorf("%w; set maxBytes in the channel's x-evgen", err)
	}
	return nil, fmt.Errorf("create stream %s: %w", config.Name, err)
}

// createWithMostReplicas takes fewer replicas than config has, where the cluster or the account refuses those.
func createWithMostReplicas(ctx context.Context, config natsjs.StreamConfig, create streamCreator) (*natsjs.StreamInfo, error) {
	config.Metadata = maps.Clone(config.Metadata)
	serversLacking := false
	start := time.Now()
	for {
		info, err := create(ctx, config)
		switch {
		case config.Replicas <= 1:
			return info, err
		case hasCode(err, codeNotClustered):
			config.Replicas = 1
		case hasCode(err, codeNoPeers) && strings.Contains(err.Error(), "offline") && time.Since(start) < offlineGrace:
			providerkit.Sleep(ctx, retryPause)
		case hasCode(err, codeNoPeers, codeServerResources):
			serversLacking = true
			config.Replicas--
		case hasCode(err, codeNoTier, codeAccountResources, codeStorageExceeded, codeMaxBytesTooLarge, codeMaxStreams):
			config.Replicas--
			if !serversLacking {
				config.Metadata[accountReplicasKey] = strconv.Itoa(config.Replicas)
			}
		default:
			return info, err
		}
	}
}
