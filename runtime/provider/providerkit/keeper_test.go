package providerkit_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type session struct {
	ctx context.Context
	end context.CancelCauseFunc
}

func (s session) Context() context.Context { return s.ctx }

func TestKeeperReportsItsState(t *testing.T) {
	lost, refused, gone := errors.New("lost"), errors.New("refused"), errors.New("gone")
	outcomes := []error{nil, refused, nil, providerkit.Permanent(gone)}
	open := func(context.Context) (session, error) {
		err := outcomes[0]
		outcomes = outcomes[1:]
		ctx, end := context.WithCancelCause(t.Context())
		return session{ctx, end}, err
	}
	reports := make(chan provider.Status, 8)
	k, err := providerkit.KeepMonitored(t.Context(), slog.New(slog.DiscardHandler), func(s provider.Status) { reports <- s }, open)
	if err != nil {
		t.Fatal(err)
	}
	defer k.Stop()
	expect := func(kind provider.StatusKind, cause error) {
		t.Helper()
		if got := <-reports; got.Kind != kind || !errors.Is(got.Err, cause) {
			t.Fatalf("got %+v, want kind %d and cause %v", got, kind, cause)
		}
	}

	k.Current().end(lost)
	expect(provider.StatusFailing, lost)
	expect(provider.StatusFailing, refused)
	expect(provider.StatusWorking, nil)
	k.Current().end(lost)
	expect(provider.StatusFailing, lost)
	expect(provider.StatusFailed, gone)
	if _, err := k.Get(t.Context()); !errors.Is(err, gone) {
		t.Errorf("Get after a permanent error: got %v", err)
	}
}
