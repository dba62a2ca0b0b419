package http

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// streams passes events to their readers, and keeps the latest for those that come back.
type streams struct {
	limit int
	// run starts each id, so that one from another process is not taken for a place in latest.
	run string

	mu sync.Mutex
	// last is the number of the newest event.
	last        uint64
	latest      []sentEvent
	latestBytes int
	// readers holds those of each path.
	readers map[string]map[*reader]bool
}

type sentEvent struct {
	path string
	text []byte
}

// reader is one connection. The streams' lock guards it.
type reader struct {
	queue  [][]byte
	queued int
	// wakeup has an element when the queue may have something.
	wakeup     chan struct{}
	disconnect context.CancelFunc
}

func (s *streams) idLine() string { return fmt.Sprintf("id: %s-%d\n\n", s.run, s.last) }

func (s *streams) publish(path string, lines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last++
	text := append(lines, s.idLine()...) //nolint:gocritic // The caller has no further use for lines.
	s.latest = append(s.latest, sentEvent{path, text})
	s.latestBytes += len(text)
	for s.latestBytes > s.limit {
		s.latestBytes -= len(s.latest[0].text)
		s.latest[0] = sentEvent{}
		s.latest = s.latest[1:]
	}
	for r := range s.readers[path] {
		if r.queued > s.limit {
			r.disconnect()
			delete(s.readers[path], r)
			continue
		}
		r.add(text)
	}
}

func (r *reader) add(text []byte) {
	r.queue = append(r.queue, text)
	r.queued += len(text)
	select {
	case r.wakeup <- struct{}{}:
	default:
	}
}

// join adds a reader, and queues the events after lastID. It then tells the reader its place.
func (s *streams) join(r *reader, path, lastID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lastID != "" {
		missed, whole := s.after(lastID)
		if !whole {
			r.add([]byte("missed:\n\n"))
		}
		for _, e := range missed {
			if e.path == path {
				r.add(e.text)
			}
		}
	}
	r.add([]byte(s.idLine()))
	if s.readers[path] == nil {
		s.readers[path] = map[*reader]bool{}
	}
	s.readers[path][r] = true
}

// after returns the events after an id, and whether it is known that none is left out.
func (s *streams) after(id string) (events []sentEvent, whole bool) {
	run, number, _ := strings.Cut(id, "-")
	seen, err := strconv.ParseUint(number, 10, 64)
	if run != s.run || err != nil || seen > s.last || s.last-seen > uint64(len(s.latest)) {
		return s.latest, false
	}
	return s.latest[uint64(len(s.latest))-(s.last-seen):], true
}

func (s *streams) leave(r *reader, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.readers[path], r)
	if len(s.readers[path]) == 0 {
		delete(s.readers, path)
	}
}

// take empties a reader's queue. If that has nothing, it gives a heartbeat, which
// also moves the reader's place past the events of other paths.
func (s *streams) take(r *reader, path string) [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := r.queue
	r.queue = nil
	r.queued = 0
	if len(queue) == 0 && s.readers[path][r] {
		return [][]byte{[]byte(s.idLine())}
	}
	return queue
}

// stream serves the events of a path until the reader leaves or falls behind, or the server closes.
func (s *Server) stream(w http.ResponseWriter, request *http.Request, path string) *problem {
	if s.options.Authenticate == nil && (len(s.signers) > 0 || len(s.security) > 0) {
		return &problem{Status: http.StatusUnauthorized, Detail: "this server takes only signed webhooks"}
	}
	ctx, disconnect := context.WithCancel(request.Context())
	defer disconnect()
	r := &reader{wakeup: make(chan struct{}, 1), disconnect: disconnect}
	r.add(fmt.Appendf(nil, "heartbeat: %d\n", s.options.Heartbeat.Milliseconds()))
	s.streams.join(r, path, request.Header.Get("Last-Event-ID"))
	defer s.streams.leave(r, path)

	w.Header().Set("Content-Type", streamType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	// An http.Server's ReadTimeout would end the stream.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	heartbeat := time.NewTicker(s.options.Heartbeat)
	defer heartbeat.Stop()
	for open := true; open; {
		select {
		case <-r.wakeup:
		case <-heartbeat.C:
		case <-s.life.Done():
			open = false
		case <-ctx.Done():
			return nil
		}
		if err := s.write(ctx, w, s.streams.take(r, path)); err != nil {
			return nil //nolint:nilerr // The reader has gone, and can be told nothing.
		}
	}
	return nil
}

func (s *Server) write(ctx context.Context, w http.ResponseWriter, texts [][]byte) error {
	controller := http.NewResponseController(w)
	for _, text := range texts {
		if err := ctx.Err(); err != nil {
			return err
		}
		_ = controller.SetWriteDeadline(time.Now().Add(s.options.Timeout)) // middleware may hide the connection
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	if err := controller.Flush(); err != nil {
		return err
	}
	// On HTTP/2 a deadline also ends a stream that is silent.
	_ = controller.SetWriteDeadline(time.Time{})
	return nil
}
