package mqtt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// statusFormat is what an instance retains to say that it runs: the format's
// version, its rank, whether it has had a session, and in how many milliseconds to give it up.
const statusFormat = "evgen-member/1 %d %t %d"

// memberStatus describes an instance. The lowest rank has been there longest, and zero is still joining.
type memberStatus struct {
	rank  int
	ready bool
	ttl   time.Duration

	seen time.Time
	// missed counts the observer's own heartbeats since seen, so that its own pause does not age others.
	missed int
}

func (c memberStatus) encode() []byte {
	return fmt.Appendf(nil, statusFormat, c.rank, c.ready, c.ttl.Milliseconds())
}

func decodeStatus(body []byte) (*memberStatus, error) {
	c := &memberStatus{seen: time.Now()}
	var ttl int64
	_, err := fmt.Sscanf(string(body), statusFormat, &c.rank, &c.ready, &ttl)
	c.ttl = time.Duration(ttl) * time.Millisecond
	return c, err
}

// memberList is one instance's view of the others of its group.
type memberList struct {
	topic, self string
	// changed has an element when there is news.
	changed chan struct{}
	// echoed is closed when the instance's own status has come back, and so all older ones have.
	echoed chan struct{}

	mu     sync.Mutex
	others map[string]*memberStatus
	// listed is whether the broker has the instance's own status.
	listed, everListed bool
	// asked is set when a newcomer wants to know who is there.
	asked bool
}

func newMemberList(topic, self string) *memberList {
	return &memberList{topic: topic, self: self, changed: make(chan struct{}, 1), echoed: make(chan struct{}), others: map[string]*memberStatus{}}
}

func (r *memberList) receive(p *packet) {
	name := strings.TrimPrefix(p.Address, r.topic)
	c, err := decodeStatus(p.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case name == r.self:
		r.listed = err == nil
		if r.listed && !p.retain && !r.everListed {
			r.everListed = true
			close(r.echoed)
		}
	case err != nil:
		delete(r.others, name)
	default:
		r.others[name] = c
		r.asked = r.asked || c.rank == 0
	}
	r.notify()
}

func (r *memberList) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// nextRank is after everybody's, so that a newcomer displaces no owner.
func (r *memberList) nextRank() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	rank := 0
	for _, c := range r.others {
		rank = max(rank, c.rank)
	}
	return rank + 1
}

// place returns the instance's position among the members and their number, and
// whether the first of them has had a session.
func (r *memberList) place(own memberStatus) (position, members int, ready bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	statuses := map[string]*memberStatus{r.self: &own}
	for name, c := range r.others {
		if c.rank > 0 {
			statuses[name] = c
		}
	}
	names := slices.SortedFunc(maps.Keys(statuses), func(a, b string) int {
		return cmp.Or(cmp.Compare(statuses[a].rank, statuses[b].rank), cmp.Compare(a, b))
	})
	return slices.Index(names, r.self), len(names), statuses[names[0]].ready
}

// needsStatus reports, once, that the instance should publish its status again: a
// newcomer has asked, or another instance or a late will has cleared it.
func (r *memberList) needsStatus() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	needed := r.asked || r.everListed && !r.listed
	r.asked = false
	r.listed = true
	return needed
}

// expire drops and returns the members that have fallen silent with no will,
// as they do when the broker itself crashes.
func (r *memberList) expire() (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, c := range r.others {
		c.missed++
		if c.missed >= heartbeatsPerTTL && time.Since(c.seen) >= c.ttl {
			delete(r.others, name)
			names = append(names, name)
		}
	}
	return names
}
