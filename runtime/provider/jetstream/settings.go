package jetstream

import (
	"cmp"
	"fmt"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// duplicateWindow is the server's default for how long a stream remembers message ids.
const duplicateWindow = 2 * time.Minute

var retentions = map[string]natsjs.RetentionPolicy{
	"limits": natsjs.LimitsPolicy, "interest": natsjs.InterestPolicy, "workqueue": natsjs.WorkQueuePolicy,
}

// streamPlan is channels that must share a stream, and what they ask of it.
type streamPlan struct {
	subject.Set
	// asked holds the settings of each channel.
	asked []provider.Storage
}

// plan reads the settings of a set's channels. Channels of the document that
// name the same stream share theirs, so one of them can state them for all.
func plan(set subject.Set, document []*provider.Channel) streamPlan {
	p := streamPlan{Set: set}
	for _, c := range set.Channels {
		asked := c.Storage
		for _, other := range document {
			if asked.Stream != "" && other.Storage.Stream == asked.Stream {
				asked = fillUnstated(asked, other.Storage)
			}
		}
		p.asked = append(p.asked, asked)
	}
	return p
}

func fillUnstated(s, from provider.Storage) provider.Storage {
	return provider.Storage{
		Stream:      cmp.Or(s.Stream, from.Stream),
		Retention:   cmp.Or(s.Retention, from.Retention),
		MaxAge:      cmp.Or(s.MaxAge, from.MaxAge),
		MaxBytes:    cmp.Or(s.MaxBytes, from.MaxBytes),
		MaxMessages: cmp.Or(s.MaxMessages, from.MaxMessages),
		Replicas:    cmp.Or(s.Replicas, from.Replicas),
	}
}

// config returns a stream that drops no event which one of the channels would keep.
// Other settings come from the first channel that states them.
func (p streamPlan) config() natsjs.StreamConfig {
	stated := p.asked[0]
	retention := retentions[stated.Retention]
	maxAge := stated.MaxAge
	replicas := stated.Replicas
	for _, asked := range p.asked[1:] {
		stated = fillUnstated(stated, asked)
		if cmp.Or(asked.Replicas, defaultReplicas) > cmp.Or(replicas, defaultReplicas) {
			replicas = asked.Replicas
		}
		if retentions[asked.Retention] != retention {
			retention = natsjs.LimitsPolicy
		}
		if expiresSooner(maxAge, asked.MaxAge) {
			maxAge = asked.MaxAge
		}
	}
	first := *p.Channels[0]
	first.Storage = stated
	return natsjs.StreamConfig{
		Name: streamName(&first), Subjects: p.Subjects, Metadata: ownMetadata(), Storage: natsjs.FileStorage,
		Retention: retention, MaxAge: maxAge, Replicas: replicas, MaxBytes: stated.MaxBytes, MaxMsgs: stated.MaxMessages,
		// A full stream refuses the publisher, who can react, rather than drop what nobody has read.
		Discard: natsjs.DiscardNew,
	}
}

// expiresSooner compares two values of maxAge, where zero is for ever.
func expiresSooner(a, b time.Duration) bool { return a > 0 && (b == 0 || a < b) }

// keptLessBy lists the settings by which a stream would drop events that the plan keeps.
func (p streamPlan) keptLessBy(have natsjs.StreamConfig) (settings []string) {
	want := p.config()
	if have.Retention != natsjs.LimitsPolicy && have.Retention != want.Retention {
		settings = append(settings, fmt.Sprint("retention is ", have.Retention))
	}
	if expiresSooner(have.MaxAge, want.MaxAge) {
		settings = append(settings, fmt.Sprint("maxAge is ", have.MaxAge))
	}
	if have.MaxMsgsPerSubject > 0 {
		settings = append(settings, fmt.Sprint("max_msgs_per_subject is ", have.MaxMsgsPerSubject))
	}
	if have.Discard == natsjs.DiscardOld && (have.MaxBytes > 0 || have.MaxMsgs > 0) {
		settings = append(settings, "it discards old messages when it is full")
	}
	if have.Storage == natsjs.MemoryStorage {
		settings = append(settings, "its storage is memory")
	}
	return settings
}
