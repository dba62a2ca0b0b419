package core

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// prepare gives an encoded draft its envelope and its address.
func (d *draft) prepare(ctx context.Context, encodeErr error) error {
	if encodeErr != nil {
		return encodeErr
	}
	if d.KeyErr != nil {
		return failure.Invalid("key", d.KeyErr)
	}
	if d.bus.closed.Load() {
		return errClosed
	}
	if err := d.adoptAttributeHeaders(); err != nil {
		return err
	}
	if d.isDeferred() {
		if err := d.prepareDeferred(); err != nil {
			return err
		}
	}
	d.stamp()
	if d.message != nil {
		if err := d.bus.validate(d.message, &d.Envelope, d.payload); err != nil {
			return err
		}
	}
	return d.direct(ctx)
}

// stamp completes the envelope from the message and the bus.
func (d *draft) stamp() {
	e := &d.Envelope
	if d.keyIsEncoded { // an interceptor sends the draft again
		d.Out.Key = ""
		d.keyIsEncoded = false
	}
	defaultKey := ""
	if d.message != nil {
		info := d.message.Info()
		e.Type = info.Name
		e.Version = info.Version
		e.Category = cmp.Or(info.Category, e.Category)
		e.EntityType = cmp.Or(info.Entity, e.EntityType)
		e.Action = cmp.Or(info.Action, e.Action)
		defaultKey = info.DefaultKey
		if d.Out.Key == "" {
			d.Out.Key = info.Key.Read(d.message, d.Out.Headers, d.payload)
		}
	}
	e.EntityID = cmp.Or(d.Out.Key, e.EntityID, defaultKey)
	e.Source = d.source()
	e.CorrelationID = cmp.Or(e.CorrelationID, e.ID)
	e.Time = d.time()
	d.Out.Key = e.EntityID
	d.Out.DedupID = cmp.Or(d.Out.DedupID, e.ID)
}

func (d *draft) source() string {
	return cmp.Or(d.Envelope.Source, d.bus.source, d.channel.Document().Source(), "evgen")
}

func (d *draft) time() time.Time {
	if d.Envelope.Time.IsZero() {
		return d.started.UTC()
	}
	return d.Envelope.Time
}

// direct gives the draft its address.
func (d *draft) direct(ctx context.Context) (err error) {
	spec := &d.channel.Spec
	template := d.channel.Template()
	if d.Out.Reply {
		d.Out.Channel = spec
		return provider.CheckAddress(d.Out.Address, d.bus.caps.Wildcards)
	}
	if d.Sink != nil {
		return d.directDeferred()
	}
	if d.Address != "" || !d.route.provisioned.Load() {
		spec, template, err = d.bus.place(ctx, d.channel, d.Address)
		if err != nil {
			return err
		}
		d.route.provisioned.Store(d.Address == "")
	}
	d.Out.Channel = spec
	d.Out.Address, err = d.bus.fill(template, d.params)
	return err
}

// fill returns the address for named parameter values, with defaults for those that are missing.
func (b *shared) fill(template provider.Template, params provider.Headers) (string, error) {
	values := make([]string, 0, 8)
	for _, p := range template.Params() {
		given, _ := params.Get(p.Name)
		value := cmp.Or(given, p.Default)
		if value != "" && len(p.Enum) > 0 && !slices.Contains(p.Enum, value) {
			return "", failure.Reject(provider.ReasonInvalid, "parameter %s: must be one of %q", p.Name, p.Enum)
		}
		values = append(values, value)
	}
	address, err := template.Fill(values, b.caps.Reserved)
	if err != nil {
		return "", &failure.Rejection{Err: err, Reason: provider.ReasonInvalid}
	}
	return address, nil
}
