package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	parcels "github.com/evgen-dev/evgen/golden/cases/webhooks"
	"github.com/evgen-dev/evgen/runtime/bus"
	webhooks "github.com/evgen-dev/evgen/runtime/provider/http"
)

func TestHTTP(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   filepath.Join("testdata", "http"),
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "watch": watch, "watched": watched},
		Setup: serveParcels,
	})
}

func serveParcels(env *testscript.Env) error {
	document, err := filepath.Abs("../../golden/cases/webhooks/asyncapi.yaml")
	if err != nil {
		return err
	}
	server, err := webhooks.NewServer(webhooks.Options{})
	if err != nil {
		return err
	}
	web := httptest.NewServer(server)
	env.Defer(web.Close)
	b := bus.New(server, bus.WithLogger(slog.New(slog.DiscardHandler)))
	env.Defer(func() { _ = b.Close(context.Background()) })
	env.Setenv("URL", web.URL)
	env.Setenv("DOCUMENT", document)
	env.Values[scene{}] = &stage{}

	_, err = b.Subscribe(context.Background(), parcels.RecordScan(func(ctx context.Context, e parcels.ParcelScannedEvent) error {
		if e.Payload.ID == "lost" {
			return bus.Permanent(errors.New("no such parcel"))
		}
		_, err := parcels.NewPublisher(b).TrackShipped(ctx, e.Payload)
		return err
	}))
	return err
}
