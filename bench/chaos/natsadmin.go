package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// natsResource is something of the keyed channel that has replicas and a leader.
type natsResource string

const (
	eventStream     natsResource = "stream"
	groupConsumer   natsResource = "consumer"
	companionStream natsResource = "companion"
)

var errNoLeader = errors.New("it has no leader")

// natsAdmin looks at a NATS cluster and changes it with the plain client, as an operator would.
type natsAdmin struct {
	t  *trial
	js jetstream.JetStream
}

func (t *trial) natsAdmin() natsAdmin {
	conn := must.Get(nats.Connect(t.broker.URL(), nats.MaxReconnects(-1), nats.RetryOnFailedConnect(true)))
	t.cleanup(conn.Close)
	return natsAdmin{t, must.Get(jetstream.New(conn))}
}

// retry repeats a request until it succeeds, since a cluster does not answer during an election.
func (a natsAdmin) retry(what string, request func(context.Context) error) {
	deadline := time.Now().Add(a.t.patience)
	for {
		ctx, cancel := context.WithTimeout(a.t.ctx, 3*time.Second)
		err := request(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			panic(fmt.Errorf("%s: %w", what, err))
		}
		a.t.sleep(100 * time.Millisecond)
	}
}

// stream returns the stream that is or holds the resource.
func (a natsAdmin) stream(ctx context.Context, r natsResource) (jetstream.Stream, error) {
	name, err := a.js.StreamNameBySubject(ctx, "chaos.keyed")
	if err != nil {
		return nil, err
	}
	if r == companionStream {
		name += "_EVGEN"
	}
	return a.js.Stream(ctx, name)
}

func (a natsAdmin) replicas(ctx context.Context, r natsResource) (*jetstream.ClusterInfo, error) {
	stream, err := a.stream(ctx, r)
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo().Cluster
	if r == groupConsumer {
		info = nil
		for consumer := range stream.ListConsumers(ctx).Info() {
			info = consumer.Cluster
		}
	}
	if info == nil || info.Leader == "" {
		return nil, errNoLeader
	}
	return info, nil
}

// leader returns the node that leads the resource.
func (a natsAdmin) leader(r natsResource) int {
	var node int
	a.retry("find the leader of the "+string(r), func(ctx context.Context) error {
		info, err := a.replicas(ctx, r)
		if err != nil {
			return err
		}
		node, err = strconv.Atoi(strings.TrimPrefix(info.Leader, broker.NATSNodePrefix))
		return err
	})
	return node
}

// awaitReplicas waits until each replica of the resource is up to date, and returns how many there are.
func (a natsAdmin) awaitReplicas(r natsResource) int {
	var count int
	a.retry("wait for the replicas of the "+string(r), func(ctx context.Context) error {
		info, err := a.replicas(ctx, r)
		if err != nil {
			return err
		}
		for _, peer := range info.Replicas {
			if !peer.Current {
				return fmt.Errorf("%s is behind", peer.Name)
			}
		}
		count = 1 + len(info.Replicas)
		return nil
	})
	return count
}

func (a natsAdmin) setReplicas(r natsResource, count int) {
	a.retry("set the replicas of the "+string(r), func(ctx context.Context) error {
		stream, err := a.stream(ctx, r)
		if err != nil {
			return err
		}
		config := stream.CachedInfo().Config
		config.Replicas = count
		_, err = a.js.UpdateStream(ctx, config)
		return err
	})
	a.t.require("the new replicas", func() bool { return a.awaitReplicas(r) == count })
}
