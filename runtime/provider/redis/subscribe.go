package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// pingAfter is the silence after which a listener checks its connection.
	pingAfter = 5 * time.Second
	// takenFor is how long a group remembers which instance took a message.
	takenFor = 30 * time.Second
)

var (
	takeScript = goredis.NewScript(scriptText("take"))
	escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
)

func (p *connection) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	s.AckWait, s.MaxPending = providerkit.Limits(s)
	s.AckWait = min(s.AckWait, longestLease)
	feed := providerkit.NewFeed(p.life, s, deliver)
	connect, err := p.connector(ctx, feed)
	if err == nil {
		err = feed.Keep(ctx, p.config.Logger.With("address", s.Address.String(), "group", s.Group), connect)
	}
	if err != nil {
		feed.End()
		return nil, fmt.Errorf("redis: subscribing to %s: %w", s.Address, cmp.Or(p.life.Usable(ctx), err))
	}
	return feed, nil
}

func (p *connection) connector(ctx context.Context, feed *providerkit.Feed) (providerkit.Connector, error) {
	if feed.Channel.Transient {
		return p.listen(feed), providerkit.CheckStart(feed.Start)
	}
	from, err := p.locate(ctx, feed.Subscription)
	if feed.Group == "" {
		return p.observe(feed, from), err
	}
	return p.joinGroup(feed, from), err
}

// observe reads a stream with no group, and so leaves nothing in the server.
func (p *connection) observe(feed *providerkit.Feed, from *source) providerkit.Connector {
	return func(ctx context.Context, _ context.CancelCauseFunc) (func() error, error) {
		client := p.newClient(ctx)
		return func() error { return follow(ctx, client, feed, from) }, atKey(from.stream, client.XLen(ctx, from.stream).Err())
	}
}

// follow delivers a stream's entries until the connection fails.
func follow(ctx context.Context, client *goredis.Client, feed *providerkit.Feed, from *source) error {
	for {
		room, err := feed.Room(ctx)
		if err != nil {
			return err
		}
		args := goredis.XReadArgs{Streams: []string{from.stream, from.after}, Count: int64(min(room, largestRead)), Block: pingAfter}
		reply, err := client.XRead(ctx, &args).Result()
		if ignoreNil(err) != nil {
			return err
		}
		for _, stream := range reply {
			for _, e := range stream.Messages {
				feed.Offer(from.decode(from.stream, e))
				from.after = e.ID
			}
		}
	}
}

// listen subscribes to a Pub/Sub channel.
func (p *connection) listen(feed *providerkit.Feed) providerkit.Connector {
	return func(ctx context.Context, _ context.CancelCauseFunc) (func() error, error) {
		since := time.Now()
		client := p.newClient(ctx)
		subscription := subscribe(ctx, client, feed.Address)
		_, err := subscription.ReceiveTimeout(ctx, providerkit.SetupTimeout) // the server's confirmation
		return func() error { return receive(ctx, client, subscription, feed, since) }, err
	}
}

func subscribe(ctx context.Context, client *goredis.Client, address provider.Template) *goredis.PubSub {
	if len(address.Params()) == 0 {
		return client.Subscribe(ctx, address.String())
	}
	var pieces []string
	for _, literal := range address.Literals() {
		pieces = append(pieces, escapeGlob.Replace(literal))
	}
	return client.PSubscribe(ctx, strings.Join(pieces, "*"))
}

// receive delivers what has been published since the subscription, until the connection fails.
func receive(ctx context.Context, client *goredis.Client, subscription *goredis.PubSub, feed *providerkit.Feed, since time.Time) error {
	listener := rand.Text()
	for {
		reply, err := subscription.ReceiveTimeout(ctx, pingAfter)
		if errors.Is(err, os.ErrDeadlineExceeded) && subscription.Ping(ctx) == nil {
			reply, err = subscription.ReceiveTimeout(ctx, pingAfter)
		}
		published, taken := reply.(*goredis.Message)
		if taken && feed.Group != "" {
			// Redis sends the message to every instance, so they settle which one handles it.
			key := groupKey(nameGroup(feed.Group, feed.Address.String()), "taken:"+providerkit.Digest(published.Channel, published.Payload))
			taken, err = takeScript.Run(ctx, client, []string{key}, listener, time.Since(since).Milliseconds()+1, takenFor.Milliseconds()).Bool()
		}
		if err != nil {
			return err
		}
		if taken {
			in := provider.Incoming{Message: decodeFrame(published.Payload), Volatile: true}
			in.Address = published.Channel
			in.CorrelationID, _ = in.Headers.Get(correlationHeader)
			feed.Offer(in)
		}
	}
}

func (p *connection) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	address := inboxPrefix + url.QueryEscape(p.config.Application) + ":" + rand.Text()
	channel := &provider.Channel{Name: "inbox", Transient: true}
	c, err := p.Subscribe(ctx, provider.Subscription{Channel: channel, Address: provider.Literal(address)}, deliver)
	return address, c, err
}

// PeerChannel implements [provider.PeerNamer]. Pub/Sub spans the databases, so the name has the database's number.
func (p *connection) PeerChannel(s provider.Subscription) *provider.Channel {
	address := groupKey(nameGroup(s.Group, s.Address.String()), "peer:"+strconv.Itoa(p.options.DB)+":{peer}")
	return &provider.Channel{Name: address, Address: address, Transient: true}
}
