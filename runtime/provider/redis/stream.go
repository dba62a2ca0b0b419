package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const trimEvery = time.Second

var trimScript = goredis.NewScript(scriptText("trim"))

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

func (p *connection) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	var drift []provider.Drift
	t = t.Durable()
	// A wide address goes first, so that those which it covers find its stream.
	slices.SortStableFunc(t.Channels, func(a, b *provider.Channel) int { return len(b.Template().Params()) - len(a.Template().Params()) })
	for _, c := range t.Channels {
		record, err := p.provisionStream(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("redis: channel %s: %w", c.Name, err)
		}
		drift = append(drift, streamDrift(c, record)...)
	}
	for _, s := range t.Groups {
		from, err := p.locate(ctx, s)
		if err == nil {
			err = p.createGroup(ctx, p.client, from, "")
		}
		if err != nil {
			return nil, fmt.Errorf("redis: group %s: %w", s.Group, err)
		}
	}
	if len(t.Channels) > 0 {
		drift = append(drift, p.serverDrift.Found...)
	}
	return drift, nil
}

func streamDrift(c *provider.Channel, have streamRecord) []provider.Drift {
	d := providerkit.Differences{Resource: "stream " + have.Stream}
	want := wantedRecord(have.Stream, c.Storage)
	d.Compare("stream", want.Stream, have.Stream)
	d.Compare("trimAcked", want.TrimAcked, have.TrimAcked)
	d.Compare("maxAge", time.Duration(want.MaxAgeMillis)*time.Millisecond, time.Duration(have.MaxAgeMillis)*time.Millisecond)
	d.Compare("maxMessages", want.MaxMessages, have.MaxMessages)
	d.Compare("maxBytes", c.Storage.MaxBytes, 0)
	d.Compare("replicas", max(c.Storage.Replicas, 1), 1)
	return d.Found
}

// streamOf returns the name of a channel's stream. It provisions that, if the caller has not.
func (p *connection) streamOf(ctx context.Context, c *provider.Channel) (string, error) {
	if known, ok := p.streams.Load(c.Address); ok {
		return known.(streamRecord).Stream, nil
	}
	record, err := p.provisionStream(ctx, c)
	return record.Stream, err
}

func (p *connection) provisionStream(ctx context.Context, c *provider.Channel) (record streamRecord, err error) {
	if c.Transient {
		return record, fmt.Errorf("channel %s is not durable, so Redis keeps nothing for it: %w", c.Name, provider.ErrUnsupported)
	}
	register := func(tx *goredis.Tx) (err error) {
		record, err = p.register(ctx, tx, c)
		return err
	}
	indexChanged := func(err error) bool { return errors.Is(err, goredis.TxFailedErr) }
	if err := providerkit.Retry(ctx, indexChanged, func() error { return p.client.Watch(ctx, register, channelsKey) }); err != nil {
		return record, err
	}
	_, known := p.streams.Swap(c.Address, record)
	if !known && record != (streamRecord{Stream: record.Stream}) {
		go p.keepTrimming(record)
	}
	return record, nil
}

// register creates a channel's stream and its record in the index, where they are missing.
func (p *connection) register(ctx context.Context, tx *goredis.Tx, c *provider.Channel) (streamRecord, error) {
	record, indexed, err := lookUp(ctx, tx, c)
	if err != nil {
		return record, err
	}
	write := tx.TxPipeline()
	switch kind, err := tx.Type(ctx, record.Stream).Result(); {
	case err != nil:
		return record, fmt.Errorf("stream %s: %w", record.Stream, err)
	case kind == "none" && p.config.NoCreate:
		return record, fmt.Errorf("stream %s is missing: %w", record.Stream, provider.ErrNoCreate)
	case kind == "none":
		// Redis has no command that only creates a stream.
		write.XGroupCreateMkStream(ctx, record.Stream, "evgen", "0")
		write.XGroupDestroy(ctx, record.Stream, "evgen")
	case kind != "stream":
		return record, fmt.Errorf("the key %s holds a %s, not a stream", record.Stream, kind)
	}
	if !indexed && p.config.NoCreate {
		return streamRecord{Stream: record.Stream}, nil
	}
	if !indexed {
		data, _ := json.Marshal(record) // it has only plain fields
		write.HSet(ctx, channelsKey, providerkit.Shape(c), data)
	}
	return record, exec(ctx, write)
}

// lookUp returns the record for a channel, and whether the index has one that covers it.
// It refuses a channel that shares only some addresses with another stream, whose readers would miss events.
func lookUp(ctx context.Context, tx *goredis.Tx, c *provider.Channel) (record streamRecord, indexed bool, err error) {
	index, err := tx.HGetAll(ctx, channelsKey).Result()
	if err != nil {
		return record, false, fmt.Errorf("%s: %w", channelsKey, err)
	}
	shape := providerkit.Shape(c)
	record = wantedRecord(shape, c.Storage)
	var conflict error
	for _, other := range slices.Sorted(maps.Keys(index)) {
		var stored streamRecord
		switch err := json.Unmarshal([]byte(index[other]), &stored); {
		case err != nil:
			return record, false, fmt.Errorf("%s, field %s: %w", channelsKey, other, err)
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

// covers reports whether each address of the narrow shape is one of the wide shape.
func covers(wide, narrow string) bool {
	c := provider.Channel{Address: strings.ReplaceAll(wide, "{}", "{p}")}
	return c.Template().Covers(provider.Literal(narrow))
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

// keepTrimming applies a stream's limits, until the provider is closed.
func (p *connection) keepTrimming(r streamRecord) {
	keys := []string{r.Stream, missedKey(r.Stream)}
	warned := false
	for more := false; more || providerkit.Sleep(p.life, trimEvery); {
		reply := trimScript.Run(p.life, p.client, keys, r.TrimAcked, r.MaxAgeMillis, r.MaxMessages)
		if isRefusal(reply.Err()) && !warned {
			p.config.Logger.Warn("could not trim a stream", "stream", r.Stream, "error", reply.Err())
		}
		warned = isRefusal(reply.Err())
		more, _ = reply.Bool()
	}
}

// scanPage is how many entries a scan holds at a time.
const scanPage = 64

// rangeCommand is the client's XRangeN or XRevRangeN.
type rangeCommand func(ctx context.Context, stream, from, to string, count int64) *goredis.XMessageSliceCmd

// scan visits the entries from one bound to the other, until visit returns false.
func (s *source) scan(ctx context.Context, read rangeCommand, from, to string, visit func(*provider.Incoming) bool) error {
	for {
		entries, err := read(ctx, s.stream, from, to, scanPage).Result()
		if err != nil || len(entries) == 0 {
			return atKey(s.stream, err)
		}
		for _, e := range entries {
			if !visit(new(s.decode(s.stream, e))) {
				return nil
			}
			from = "(" + e.ID
		}
	}
}

// source is what a subscription reads.
type source struct {
	provider.Subscription
	stream string
	// info is the stream as it was when the source was located.
	info *goredis.XInfoStream
	// after is the ID after which it begins, unless its group has a place.
	after string
	// name is that of its consumer group.
	name string
}

func (p *connection) locate(ctx context.Context, s provider.Subscription) (*source, error) {
	record, err := p.provisionStream(ctx, s.Channel)
	if err != nil {
		return nil, err
	}
	from := &source{Subscription: s, stream: record.Stream, after: "0-0", name: nameGroup(s.Group, s.Address.String())}
	from.info, err = p.client.XInfoStream(ctx, from.stream).Result()
	if err != nil {
		return nil, atKey(from.stream, err)
	}
	switch s.Start.Policy {
	case provider.StartDefault, provider.StartAll:
	case provider.StartNew:
		from.after = from.info.LastGeneratedID
	case provider.StartSequence:
		from.after = idBefore(s.Start.Sequence)
	case provider.StartTime:
		from.after = idBefore(uint64(max(s.Start.Time.UnixMilli(), 0)) << counterBits)
	case provider.StartLast:
		err = from.scan(ctx, p.client.XRevRangeN, "+", "-", func(in *provider.Incoming) bool {
			_, matches := s.Address.Match(nil, in.Address)
			if matches {
				from.after = idBefore(in.Position.Sequence)
			}
			return !matches
		})
	default:
		err = fmt.Errorf("deliver policy %q: %w", s.Start.Policy, provider.ErrUnsupported)
	}
	return from, err
}

func (p *connection) History(ctx context.Context, c *provider.Channel, address provider.Template, start provider.Start) iter.Seq2[*provider.Incoming, error] {
	return providerkit.Sequence(func(yield func(*provider.Incoming) bool) error {
		from, err := p.locate(ctx, provider.Subscription{Channel: c, Address: address, Start: start})
		if err != nil {
			return err
		}
		return from.scan(ctx, p.client.XRangeN, "("+from.after, from.info.LastGeneratedID, yield)
	})
}

// ChannelStats implements [provider.Inspector]. Channels that share a stream share its figures.
func (p *connection) ChannelStats(ctx context.Context, c *provider.Channel) (provider.ChannelStats, error) {
	from, err := p.locate(ctx, provider.Subscription{Channel: c})
	if err != nil {
		return provider.ChannelStats{}, err
	}
	last, _ := parseID(from.info.LastGeneratedID)
	return provider.ChannelStats{Resource: from.stream, Messages: uint64(from.info.Length), LastSequence: last.Sequence}, nil
}

// Lag implements [provider.Inspector]. For a group that has no place yet, it counts what the group would start with.
func (p *connection) Lag(ctx context.Context, s provider.Subscription) (uint64, error) {
	from, err := p.locate(ctx, s)
	if err != nil {
		return 0, err
	}
	pipe := p.client.Pipeline()
	groups := pipe.XInfoGroups(ctx, from.stream)
	replays := pipe.XLen(ctx, groupKey(from.name, "replays"))
	if _, err := pipe.Exec(ctx); err != nil {
		return 0, atKey(from.stream, err)
	}
	g := goredis.XInfoGroup{Lag: -1, LastDeliveredID: from.after}
	if i := slices.IndexFunc(groups.Val(), func(g goredis.XInfoGroup) bool { return g.Name == from.name }); i >= 0 {
		g = groups.Val()[i]
	}
	lag := uint64(g.Pending + replays.Val())
	if g.Lag >= 0 {
		return lag + uint64(min(g.Lag, from.info.Length)), nil
	}
	// Redis does not know the lag of a group that began in the middle, until that has caught up.
	err = from.scan(ctx, p.client.XRangeN, "("+g.LastDeliveredID, "+", func(*provider.Incoming) bool {
		lag++
		return true
	})
	return lag, err
}
