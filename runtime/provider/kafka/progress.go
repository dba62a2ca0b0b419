package kafka

import (
	"strconv"
	"strings"
)

const (
	progressVersion = "evgen/2"
	// firstProgressVersion has no topic id. It is read, but no longer written.
	firstProgressVersion = "evgen/1"
	// heldMetadata marks a place that was taken for a group before its first start.
	heldMetadata = firstProgressVersion + " held"
	// maxMetadata stays below the 4096 bytes that brokers allow by default.
	maxMetadata = 4000
)

// progress is a group's state in one partition. Kafka stores its offset, and the
// rest goes into the commit's metadata, as in "evgen/2 1200 TOPIC open 3x1 40 1x5t2":
// from offset 1200 of the topic with that id, three records delivered once, forty
// acked, and one delivered five times, during two of which the process crashed.
type progress struct {
	topic topicID
	// offset is that of the oldest record that is not acked.
	offset int64
	// open says that an instance held the partition. One that finds it set takes over from a crash.
	open bool
	// spans follow one another from offset on.
	spans []span
}

// span is the records up to end that are in one state.
type span struct {
	end int64
	// deliveries is zero for records that are acked.
	deliveries, crashes int
}

// extend adds the records between the last span and s.end, if there are any.
func (p *progress) extend(s span) {
	last := len(p.spans) - 1
	switch {
	case s.end <= p.offset, last >= 0 && s.end <= p.spans[last].end:
	case last < 0 && s.deliveries == 0:
		p.offset = s.end
	case last >= 0 && p.spans[last].deliveries == s.deliveries && p.spans[last].crashes == s.crashes:
		p.spans[last].end = s.end
	default:
		p.spans = append(p.spans, s)
	}
}

// acked counts the records past the offset that need no delivery.
func (p *progress) acked() (n int64) {
	at := p.offset
	for _, s := range p.spans {
		if s.deliveries == 0 {
			n += s.end - at
		}
		at = s.end
	}
	return n
}

// commit leaves out the spans that do not fit in limit bytes, which only repeats their records.
func (p *progress) commit(limit int) commit {
	text := strconv.AppendInt([]byte(progressVersion+" "), p.offset, 10)
	text = append(text, " "+p.topic.String()...)
	if p.open {
		text = append(text, " open"...)
	}
	if len(text) > limit {
		return commit{offset: p.offset}
	}
	at := p.offset
	for _, s := range p.spans {
		longer := strconv.AppendInt(append(text, ' '), s.end-at, 10)
		if s.deliveries > 0 {
			longer = strconv.AppendInt(append(longer, 'x'), int64(s.deliveries), 10)
		}
		if s.crashes > 0 {
			longer = strconv.AppendInt(append(longer, 't'), int64(s.crashes), 10)
		}
		if len(longer) > limit {
			break
		}
		text = longer
		at = s.end
	}
	return commit{p.offset, string(text)}
}

// progressIn returns where a group stands in the topic that now has the name. Kafka
// takes a commit by name, so a late one for a deleted topic lands on its successor.
func (c commit) progressIn(topic topicID) progress {
	p := c.progress()
	if p.topic.conflicts(topic) {
		p = progress{offset: 0}
	}
	p.topic = topic
	return p
}

// progress trusts only metadata of a known version that was written for this very
// offset: other clients store their own, and an operator may have moved the group.
func (c commit) progress() progress {
	plain := progress{offset: c.offset}
	words := strings.Fields(c.metadata)
	if len(words) < 2 || words[1] != strconv.FormatInt(c.offset, 10) {
		return plain
	}
	states := words[2:]
	switch {
	case words[0] == firstProgressVersion:
	case words[0] == progressVersion && len(states) > 0:
		topic, ok := parseTopicID(states[0])
		if !ok {
			return plain
		}
		plain.topic = topic
		states = states[1:]
	default:
		return plain
	}
	p := plain
	at := c.offset
	for _, word := range states {
		if word == "open" {
			p.open = true
			continue
		}
		word, crashes, crashed := strings.Cut(word, "t")
		length, deliveries, delivered := strings.Cut(word, "x")
		s := span{end: at + int64(count(length)), deliveries: count(deliveries), crashes: count(crashes)}
		if s.end <= at || delivered != (s.deliveries > 0) || crashed != (s.crashes > 0) || crashed && !delivered {
			return plain
		}
		p.spans = append(p.spans, s)
		at = s.end
	}
	return p
}

// count is zero for anything but a positive number.
func count(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return 0
	}
	return max(n, 0)
}
