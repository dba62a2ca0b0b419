package subject

import (
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Set is channels that must share a stream, because their subjects overlap.
type Set struct {
	Channels []*provider.Channel
	Subjects []string
}

// Fault is the reason why a channel cannot work on NATS.
type Fault struct {
	Channel *provider.Channel
	Err     error
}

func (f Fault) Error() string {
	return fmt.Sprintf("channel %s (%s): %v", f.Channel.Name, f.Channel.Address, f.Err)
}

func (f Fault) Unwrap() error { return f.Err }

// Plan divides a document's durable channels into sets, and lists the channels
// that cannot work. It passes over those with no address.
func Plan(channels []*provider.Channel) (sets []Set, faults []Fault) {
	for _, c := range channels {
		if c.Transient || c.Address == "" {
			continue
		}
		if subjects, err := Capture(c); err != nil {
			faults = append(faults, Fault{c, err})
		} else {
			sets = join(sets, Set{[]*provider.Channel{c}, subjects})
		}
	}
	for _, c := range channels {
		if !c.Transient || c.Address == "" {
			continue
		}
		if err := Valid(c.Template()); err != nil {
			faults = append(faults, Fault{c, err})
		} else if i := overlapping(sets, Enumerate(c)); i >= 0 {
			faults = append(faults, Fault{c, fmt.Errorf(
				"it must stay out of streams, but the stream of channel %s would store its messages and answer its requests; "+
					"change one of the addresses", sets[i].Channels[0].Name)})
		}
	}
	return sets, faults
}

func join(sets []Set, s Set) []Set {
	for i := overlapping(sets, s.Subjects); i >= 0; i = overlapping(sets, s.Subjects) {
		s.Channels = slices.Concat(sets[i].Channels, s.Channels)
		for _, subject := range sets[i].Subjects {
			s.Subjects = Add(s.Subjects, subject)
		}
		sets = slices.Delete(sets, i, i+1)
	}
	return append(sets, s)
}

func overlapping(sets []Set, subjects []string) int {
	return slices.IndexFunc(sets, func(s Set) bool {
		for _, a := range s.Subjects {
			for _, b := range subjects {
				if Overlap(a, b) {
					return true
				}
			}
		}
		return false
	})
}
