// Package share spreads the work of an ordered group over its instances, on brokers
// where one instance holds the whole group.
//
// The holder keeps the order. When its workers cannot keep up, it calls for help. Each
// other instance answers with a session, in which the holder lends it the first event of
// some keys and it reports how each call went. Acks, retries and dead letters stay with
// the holder, so the broker sees one consumer, and an instance that knows nothing of this stands by.
//
// A helper runs a loan only under its session's lease, which the holder renews by
// echoing the helper's own clock. The holder takes a loan back, and a new holder
// starts, only once that lease must have ended. No clocks are compared.
package share

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Network carries messages between the instances of one group. It may lose them.
type Network interface {
	// Listen calls receive, which does not block, with each message to address, until stop is called.
	Listen(ctx context.Context, address string, receive func(data []byte)) (stop func(context.Context), err error)
	Send(ctx context.Context, address string, data []byte) error
}

// Reader reads the events that a holder lends.
type Reader interface {
	// Lending returns nil for a job that should stay at home. Otherwise it returns what stands for the remote call's event.
	Lending(j *engine.Job) engine.Event
	// Identify is that of [engine.Handler].
	Identify(j *engine.Job) engine.Event
}

const (
	// everyone is the address of calls for help.
	everyone = "all"

	// leaseTime is how long a helper goes on with no word from the holder, and tick how often they speak.
	leaseTime = 3 * time.Second
	tick      = 250 * time.Millisecond
	// gather is the pause after a message, so that the next one carries more.
	gather = 2 * time.Millisecond
	// inboxSize bounds the messages that wait to be read. One that is dropped ends its session.
	inboxSize   = 1024
	listenAgain = time.Minute
)

// Sharer is one instance's part. Its state belongs to one goroutine.
type Sharer struct {
	engine  *engine.Engine
	reader  Reader
	network Network
	log     *slog.Logger
	// address is this instance's own.
	address string
	// listening holds what stops each subscription, by address.
	listening map[string]func(context.Context)
	inbox     chan []byte
	// changed is the engine's signal. A loan that has ended gives it too.
	changed chan struct{}

	holder holder
	// helping is the session in which this instance helps, or nil.
	helping *helping

	life     context.Context
	end      context.CancelFunc
	stopping chan struct{}
	done     chan struct{}
}

// Start starts sharing e's work. changed is e's [engine.Config.Changed].
func Start(e *engine.Engine, changed chan struct{}, r Reader, n Network, log *slog.Logger) *Sharer {
	s := &Sharer{
		engine:    e,
		reader:    r,
		network:   n,
		log:       log,
		address:   strings.ToLower(rand.Text()),
		listening: map[string]func(context.Context){},
		inbox:     make(chan []byte, inboxSize),
		changed:   changed,
		holder:    holder{sessions: map[string]*session{}},
		stopping:  make(chan struct{}),
		done:      make(chan struct{}),
	}
	s.life, s.end = context.WithCancel(context.Background())
	go s.run()
	return s
}

// Close says goodbye and ends the sharing. The engine has drained by then, or has run out of time.
func (s *Sharer) Close(ctx context.Context) {
	const patience = time.Second
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	close(s.stopping)
	context.AfterFunc(bounded, s.end)
	<-s.done
	for _, stop := range s.listening {
		stop(bounded)
	}
}

func (s *Sharer) run() {
	defer close(s.done)
	if !s.listenToEveryone() {
		return
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		// An idle instance waits for its engine or for a call. One that is watching its load waits for the next tick.
		ticks := ticker.C
		changed := s.changed
		switch {
		case s.helping != nil || len(s.holder.sessions) > 0:
		case s.holder.watching:
			changed = nil
		default:
			ticks = nil
		}
		select {
		case data := <-s.inbox:
			s.receive(data)
		case <-changed:
			s.watchLoad()
		case <-ticks:
			s.tickHolder()
			s.tickHelper()
		case <-s.stopping:
			s.leave()
			return
		}
		for len(s.inbox) > 0 {
			s.receive(<-s.inbox)
		}
		lent := s.lend()
		reported := s.report(false)
		if lent || reported {
			time.Sleep(gather)
		}
	}
}

// listenToEveryone tries until it succeeds or the sharer stops. Without it the instance works as if it were alone.
func (s *Sharer) listenToEveryone() bool {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	go func() {
		select {
		case <-s.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	for tries := 0; ; tries++ {
		err := s.listen(ctx, everyone)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if tries == 0 {
			s.log.Warn("this instance cannot share the group's work with others; one will work while the others stand by", "error", err)
		}
		providerkit.Sleep(ctx, min(time.Second<<min(tries, 8), listenAgain))
	}
}

func (s *Sharer) listen(ctx context.Context, address string) error {
	if s.listening[address] != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	stop, err := s.network.Listen(ctx, address, func(data []byte) {
		select {
		case s.inbox <- data:
		default:
		}
	})
	if err == nil {
		s.listening[address] = stop
	}
	return err
}

func (s *Sharer) send(address string, m *message) bool {
	m.From = s.address
	data, err := m.encode()
	if err == nil {
		ctx, cancel := context.WithTimeout(s.life, leaseTime/2)
		defer cancel()
		err = s.network.Send(ctx, address, data)
	}
	if err != nil {
		s.log.Debug("could not reach another instance of the group", "error", err)
	}
	return err == nil
}

func (s *Sharer) receive(data []byte) {
	m, err := decode(data)
	if err != nil {
		s.log.Debug("a message from another instance of the group cannot be read", "error", err)
		return
	}
	switch {
	case m.From == s.address:
	case m.Kind == kindCall:
		s.heardCall(m)
	case m.Kind == kindGoodbye:
		s.heardGoodbye(m)
	case m.Kind == kindWork:
		s.heardWork(m)
	case m.Kind == kindReport:
		s.heardReport(m)
	}
}

func (s *Sharer) leave() {
	if s.helping != nil {
		s.helping.closing = true
		s.report(true)
		s.stopHelping()
	}
	s.leaveAsHolder()
}
