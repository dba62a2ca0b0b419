package bus

import (
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// job is a delivery that this process holds.
type job struct {
	delivery provider.Delivery
	consumer *consumer
	// key is empty for a job that may overtake others.
	key string
	// alone marks a job that must run with no other beside it.
	alone bool
	// next links the ready queue; behind is the next job with the same key.
	next, behind *job

	// These belong to whoever is running the job.
	tries       int
	nonce       uint64
	firstFailed time.Time
	fingerprint fingerprint
	takeover    *takeover
	// unfinished is the event of an attempt that has not returned.
	unfinished *RawEvent
	// burial is set once the job is given up on, until its letter is stored.
	burial *burial
}

// scheduler hands jobs to workers: those of one key one at a time and in order,
// and others as they come. A job is ready, running, parked (waiting for a retry
// or for a handler that took over), or behind another of its key.
type scheduler struct {
	mu   sync.Mutex
	wake sync.Cond

	head, tail *job
	// last holds the newest job of each key that has any.
	last map[string]*job
	// sleeping workers wait on wake. waking says that one has been told to look,
	// so that a burst of jobs does not pay for a wake-up each.
	sleeping int
	waking   bool
	running  int
	// detached counts the jobs whose handlers have taken over acking.
	detached  int
	exclusive bool
	halted    bool
	// quiet is closed when there is nothing left to run.
	quiet chan struct{}
}

func newScheduler() *scheduler {
	s := &scheduler{last: map[string]*job{}}
	s.wake.L = &s.mu
	return s
}

// add accepts a new job.
func (s *scheduler) add(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j.key != "" {
		before := s.last[j.key]
		if s.last[j.key] = j; before != nil {
			before.behind = j
			return
		}
	}
	s.push(j)
}

// resume makes a parked job ready again.
func (s *scheduler) resume(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.push(j)
}

func (s *scheduler) push(j *job) {
	if s.tail == nil {
		s.head = j
	} else {
		s.tail.next = j
	}
	s.tail = j
	s.rouse()
}

func (s *scheduler) rouse() {
	if s.sleeping > 0 && !s.waking && s.runnable() {
		s.waking = true
		s.wake.Signal()
	}
}

func (s *scheduler) runnable() bool {
	return s.head != nil && !s.exclusive && (!s.head.alone || s.running == 0)
}

// work runs j, and further jobs until the scheduler halts. run reports whether the
// job is over; if not, it has parked the job and someone else will resume or finish it.
func (s *scheduler) work(j *job, run func(*job) (over bool)) {
	defer func() {
		if j != nil { // a handler has ended this goroutine, as t.Fatal does
			go s.work(j, run)
		}
	}()
	for j != nil {
		j = s.next(j, run(j))
	}
}

// next takes back the job that a worker last ran, if any, and waits for another.
// It returns nil once the scheduler has halted.
func (s *scheduler) next(last *job, over bool) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last != nil {
		s.running, s.exclusive = s.running-1, false
		if over {
			s.release(last)
		}
		s.notify()
	}
	for !s.halted && !s.runnable() {
		s.sleeping++
		s.wake.Wait()
		s.sleeping, s.waking = s.sleeping-1, false
	}
	if s.halted {
		return nil
	}
	j := s.head
	// A slow job that kept its link would keep every later one in memory.
	if s.head, j.next = j.next, nil; s.head == nil {
		s.tail = nil
	}
	s.running, s.exclusive = s.running+1, j.alone
	s.rouse()
	return j
}

// release lets the next job of j's key go.
func (s *scheduler) release(j *job) {
	switch {
	case j.behind != nil:
		s.push(j.behind)
	case j.key != "":
		delete(s.last, j.key)
	}
}

// detach counts a job that a handler settles later, by calling reattach.
func (s *scheduler) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detached++
}

func (s *scheduler) reattach(j *job, over bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.detached--; over {
		s.release(j)
	}
	s.notify()
}

func (s *scheduler) notify() {
	if s.quiet != nil && s.running+s.detached == 0 && (s.head == nil || s.halted) {
		close(s.quiet)
		s.quiet = nil
	}
}

// idle returns a channel that closes once no job is running or about to.
func (s *scheduler) idle() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := make(chan struct{})
	s.quiet = quiet
	s.notify()
	return quiet
}

// halt starts no further job, and ends each worker once it is free.
func (s *scheduler) halt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.halted = true
	s.wake.Broadcast()
}
