package core

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// seal turns a prepared draft into the message for the provider.
func (d *draft) seal(ctx context.Context) error {
	if err := d.checkSupport(); err != nil {
		return err
	}
	if d.message == nil {
		if err := d.wrapDelete(); err != nil {
			return err
		}
		return d.encodeKey(ctx)
	}
	d.Out.Body = d.payload
	if err := d.encrypt(); err != nil {
		return err
	}
	if err := d.wrap(); err != nil {
		return err
	}
	if err := d.encodeKey(ctx); err != nil {
		return err
	}
	return d.frame(ctx)
}

// checkSupport refuses a publish that asks for more than the bus can give.
func (d *draft) checkSupport() error {
	b := d.bus
	switch {
	case d.Out.Expect.Scope != provider.ExpectNothing && !b.caps.Expect:
		return b.unsupported("an expected sequence")
	case len(d.Out.Headers) > 0 && !b.caps.Headers:
		return b.unsupported("a message with headers")
	case d.message == nil && !b.caps.Tombstones:
		return b.unsupported("a delete")
	case d.message == nil:
		return nil
	case d.Dedup && !b.caps.Dedup && !d.envelopeInHeaders() && d.channel.Wrapper == nil && !d.message.Info().Encrypt:
		return b.unsupported("dedup of a message that carries no envelope")
	}
	return b.settings.needKeys(d.message)
}

func (d *draft) encrypt() (err error) {
	if !d.message.Info().Encrypt {
		return nil
	}
	d.sealed, err = d.bus.settings.Keys.Seal(d.sealed, d.payload, d.Envelope.ID, d.Envelope.Type)
	if err != nil {
		return fmt.Errorf("encrypt: %w", err)
	}
	d.Out.Body = d.sealed
	d.route.series.Add(metrics.Encryptions, 1)
	return nil
}
