package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const trimEvery = time.Second

// streamRecord says which stream holds an address, and how that is trimmed. Redis has
// neither wildcards nor settings for streams, so services agree on these through the index.
type streamRecord struct {
	Stream string `json:"stream"`
	// TrimAcked drops the entries that every group has acked.
	TrimAcked    bool  `json:"trimAcked,omitempty"`
	MaxAgeMillis int64 `json:"maxAgeMillis,omitempty"`
	MaxMessages  int64 `json:"maxMessages,omitempty"`
}

func wantedRecord(shape string, s provider.Storage) streamRecord {
	return streamRecord{
		Stream:       cmp.Or(s.Stream, shape),
		TrimAcked:    s.Retention == "interest" || s.Retention == "workqueue",
		MaxAgeMillis: s.MaxAge.Milliseconds(),
		MaxMessages:  s.MaxMessages,
	}
}

// Provision implements [provider.Provisioner].
func (p *connection) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	var drift []provider.Drift
	durable := false
	// A wide address goes first, so that those which it covers find its stream.
	channels := slices.Clone(t.Channels)
	slices.SortStableFunc(channels, func(a, b *provider.Channel) int { return len(b.Template().Params()) - len(a.Template().Params()) })
	for _, c := range channels {
		if c.Transient {
			continue
		}
		durable = true
		record, err := p.provisionStream(ctx, shapeOf(c.Address), c.Storage)
		if err != nil {
			return nil, fmt.Errorf("redis: channel %s: %w", c.Name, err)
		}
		drift = append(drift, streamDrift(c, record)...)
	}
	for _, s := range t.Groups {
		if s.Channel.Transient || s.Group == "" {
			continue
		}
		g, err := p.findGroup(ctx, s)
		if err == nil {
			err = g.create(ctx, p.client, false)
		}
		if err != nil {
			return nil, fmt.Errorf("redis: group %s: %w", s.Group, err)
		}
	}
	if durable {
		drift = append(drift, p.serverDrift...)
	}
	return drift, nil
}

func streamDrift(c *provider.Channel, have streamRecord) []provider.Drift {
	var drift []provider.Drift
	compare := func(setting string, wanted, found any) {
		if wanted != found {
			drift = append(drift, provider.Drift{Resource: "stream " + have.Stream, Setting: setting, Want: fmt.Sprint(wanted), Have: fmt.Sprint(found)})
		}
	}
	want := wantedRecord(have.Stream, c.Storage)
	compare("stream", want.Stream, have.Stream)
	compare("trimAcked", want.TrimAcked, have.TrimAcked)
	compare("maxAge", time.Duration(want.MaxAgeMillis)*time.Millisecond, time.Duration(have.MaxAgeMillis)*time.Millisecond)
	compare("maxMessages", want.MaxMessages, have.MaxMessages)
	compare("maxBytes", c.Storage.MaxBytes, int64(0))
	compare("replicas", max(c.Storage.Replicas, 1), 1)
	return drift
}

// streamFor returns the name of a channel's stream. address counts where the channel has none.
func (p *connection) streamFor(ctx context.Context, c *provider.Channel, address string) (string, error) {
	shape := shapeOf(cmp.Or(c.Address, address))
	if known, ok := p.streams.Load(shape); ok {
		return known.(streamRecord).Stream, nil
	}
	record, err := p.provisionStream(ctx, shape, c.Storage)
	return record.Stream, err
}

// existingStream is streamFor for those who only read. It creates nothing.
func (p *connection) existingStream(ctx context.Context, c *provider.Channel, address string) (string, error) {
	shape := shapeOf(cmp.Or(c.Address, address))
	if known, ok := p.streams.Load(shape); ok {
		return known.(streamRecord).Stream, nil
	}
	record, _, err := lookUp(ctx, p.client, shape, c.Storage)
	return record.Stream, err
}

func (p *connection) provisionStream(ctx context.Context, shape string, storage provider.Storage) (streamRecord, error) {
	var record streamRecord
	register := func(tx *goredis.Tx) error {
		found, indexed, err := lookUp(ctx, tx, shape, storage)
		if err != nil {
			return err
		}
		record = found
		if p.config.NoCreate && !indexed {
			record = streamRecord{Stream: found.Stream}
		}
		if err := p.createStream(ctx, tx, record.Stream); err != nil || indexed || p.config.NoCreate {
			return err
		}
		data, _ := json.Marshal(record) // it has only plain fields
		_, err = tx.TxPipelined(ctx, func(write goredis.Pipeliner) error { return write.HSet(ctx, channelsKey, shape, data).Err() })
		return err
	}
	for {
		err := p.client.Watch(ctx, register, channelsKey)
		if err == nil {
			p.streams.Store(shape, record)
		}
		if !errors.Is(err, goredis.TxFailedErr) {
			return record, err
		}
	}
}

func (p *connection) createStream(ctx context.Context, tx *goredis.Tx, stream string) error {
	switch kind, err := tx.Type(ctx, stream).Result(); {
	case err != nil:
		return fmt.Errorf("stream %s: %w", stream, err)
	case kind == "stream":
		return nil
	case kind != "none":
		return fmt.Errorf("the key %s holds a %s, not a stream", stream, kind)
	case p.config.NoCreate:
		return fmt.Errorf("stream %s is missing: %w", stream, provider.ErrNoCreate)
	}
	return createStreamScript.Run(ctx, tx, []string{stream}).Err()
}

// lookUp returns the record for a shape, and whether the index has one that covers it.
// It refuses a shape that shares only some addresses with another stream, whose readers would miss events.
func lookUp(ctx context.Context, client goredis.Cmdable, shape string, storage provider.Storage) (record streamRecord, indexed bool, err error) {
	index, err := readIndex(ctx, client)
	if err != nil {
		return record, false, err
	}
	record = wantedRecord(shape, storage)
	var conflict error
	for _, other := range slices.Sorted(maps.Keys(index)) {
		switch stored := index[other]; {
		case covers(other, shape):
			return stored, true, nil
		case stored.Stream == record.Stream:
			record = stored
		case overlap(other, shape):
			conflict = fmt.Errorf("the address %s overlaps %s, which is in stream %s; put both there with x-evgen's `stream`", shape, other, stored.Stream)
		}
	}
	return record, false, conflict
}

func readIndex(ctx context.Context, client goredis.Cmdable) (map[string]streamRecord, error) {
	fields, err := client.HGetAll(ctx, channelsKey).Result()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", channelsKey, err)
	}
	index := map[string]streamRecord{}
	for shape, data := range fields {
		var record streamRecord
		if err := json.Unmarshal([]byte(data), &record); err != nil {
			return nil, fmt.Errorf("%s, field %s: %w", channelsKey, shape, err)
		}
		index[shape] = record
	}
	return index, nil
}

// covers reports whether each address of the narrow shape is one of the wide shape.
func covers(wide, narrow string) bool {
	c := provider.Channel{Address: strings.ReplaceAll(wide, "{}", "{p}")}
	_, ok := c.Template().Match(nil, narrow)
	return ok
}

// overlap reports whether an address can have both shapes.
func overlap(a, b string) bool {
	separator := "."
	if strings.Contains(a, "/") {
		separator = "/"
	}
	return slices.EqualFunc(strings.Split(a, separator), strings.Split(b, separator), func(x, y string) bool {
		return x == "{}" || y == "{}" || covers(x, y) || covers(y, x)
	})
}

// keepTrimming applies the limits of the streams in use, until the provider is closed.
func (p *connection) keepTrimming() {
	failing := map[string]bool{}
	for providerkit.Sleep(p.life, trimEvery) {
		for _, value := range p.streams.Range {
			record := value.(streamRecord)
			err := p.trim(record)
			if isRefusal(err) && !failing[record.Stream] {
				p.config.Logger.Warn("could not trim a stream", "stream", record.Stream, "error", err)
			}
			failing[record.Stream] = isRefusal(err)
		}
	}
}

func (p *connection) trim(r streamRecord) (err error) {
	keys := []string{r.Stream, missedKey(r.Stream)}
	more := r.TrimAcked || r.MaxAgeMillis > 0 || r.MaxMessages > 0
	for more && err == nil {
		more, err = trimScript.Run(p.life, p.client, keys, r.TrimAcked, r.MaxAgeMillis, r.MaxMessages).Bool()
	}
	return err
}
