package mqtt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// setTries bounds the rewrites of a set that others keep changing.
const setTries = 50

// setFormat starts the retained message of a set. A line for each member follows.
const setFormat = "evgen-set/1\n"

func decodeSet(body []byte) []string {
	members, _ := strings.CutPrefix(string(body), setFormat)
	return strings.Fields(members)
}

func encodeSet(set map[string]bool) []byte {
	if len(set) == 0 {
		return nil
	}
	return []byte(setFormat + strings.Join(slices.Sorted(maps.Keys(set)), "\n"))
}

// updateSet adds a member to the set that is retained at topic, or removes it.
//
// MQTT has no conditional write, so two writers can overwrite each other. But each is subscribed while it
// writes, so the later one sees the earlier one's set and writes their union. No addition is lost that way,
// though it can be missing for a moment. A removal can be lost, so a member is only a hint of where to look.
func (s *serviceConn) updateSet(ctx context.Context, topic, member string, present bool) error {
	return s.watch(ctx, []string{topic}, func(ctx context.Context) error {
		set := map[string]bool{}
		for range setTries {
			received, err := s.flush(ctx)
			if err != nil {
				return err
			}
			var stored []byte
			for _, p := range received {
				if p.retain {
					stored = p.Body
				}
				for _, m := range decodeSet(p.Body) {
					set[m] = true
				}
			}
			set[member] = true
			if !present {
				delete(set, member)
			}
			wanted := encodeSet(set)
			if slices.Equal(stored, wanted) {
				return nil
			}
			if err := s.retain(ctx, topic, wanted); err != nil {
				return err
			}
			// RabbitMQ passes a message on before it retains it, so a writer that starts
			// between the two sees neither. That one is subscribed in time for this repeat.
			if err := s.publish(ctx, newPacket(topic, wanted, false)); err != nil {
				return err
			}
			// The write that a broker passes on last need not be the one that it retains, so ask for that again.
			if err := s.subscribe(ctx, filter{topic: topic}); err != nil {
				return err
			}
		}
		return fmt.Errorf("topic %s: the broker does not keep what is written", topic)
	})
}
