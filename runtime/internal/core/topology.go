package core

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// topology remembers what has been provisioned.
type topology struct {
	mu        sync.Mutex
	documents []*model.Document
	ready     map[placement]bool
	drift     []provider.Drift
}

// placement is a channel at an address, which differs from the document's where
// the caller supplies it.
type placement struct {
	channel *model.Channel
	address string
}

// Prepare does for a bus from [New] what Connect does after dialling: it checks
// that there are keys for the document's encrypted messages, and creates its
// missing streams, topics and consumer groups.
func (b *Bus) Prepare(ctx context.Context, d *model.Document) error {
	if err := b.settings.checkKeys(d); err != nil {
		return err
	}
	return b.provisionDocument(ctx, d, !b.settings.WithoutGroups)
}

func (b *shared) provisionDocument(ctx context.Context, d *model.Document, groups bool) error {
	var t provider.Topology
	var places []placement
	for _, ch := range d.Channels() {
		if b.serves(ch) {
			t.Channels = append(t.Channels, &ch.Spec)
			places = append(places, placement{ch, ch.Spec.Address})
		}
	}
	for _, op := range d.Operations() {
		if groups && b.caps.Groups && b.serves(op.Channel) && op.Delivery.Group != "" && b.checkStart(op.Delivery.Start) == nil {
			s := newSubscription(op.Delivery, &op.Channel.Spec, op.Channel.Template(), op.Channel.Messages)
			s.Bindings = op.Bindings
			t.Groups = append(t.Groups, s)
		}
	}
	if err := b.provision(ctx, t, places); err != nil {
		return err
	}
	b.topology.mu.Lock()
	defer b.topology.mu.Unlock()
	if !slices.Contains(b.topology.documents, d) {
		b.topology.documents = append(b.topology.documents, d)
	}
	return nil
}

// serves reports whether the channel has an address on the connected server.
func (b *shared) serves(ch *model.Channel) bool {
	server := b.server.Name
	return ch.Spec.Address != "" && (server == "" || len(ch.Servers) == 0 || slices.Contains(ch.Servers, server))
}

// provision holds no lock while it talks to the broker, so that each caller
// keeps its own deadline. Provisioning twice is harmless.
func (b *shared) provision(ctx context.Context, t provider.Topology, places []placement) error {
	var drift []provider.Drift
	if p, ok := b.provider.(provider.Provisioner); ok && len(t.Channels) > 0 {
		var err error
		drift, err = p.Provision(ctx, t)
		if err != nil {
			return err
		}
	}
	b.topology.mu.Lock()
	defer b.topology.mu.Unlock()
	if b.topology.ready == nil {
		b.topology.ready = map[placement]bool{}
	}
	for _, place := range places {
		b.topology.ready[place] = true
	}
	for _, d := range drift {
		if !slices.Contains(b.topology.drift, d) {
			b.topology.drift = append(b.topology.drift, d)
			b.settings.Logger.Warn("the broker differs from the document and is used as it is",
				"resource", d.Resource, "setting", d.Setting, "document", d.Want, "broker", d.Have)
		}
	}
	return nil
}

// locate returns the channel as the provider sees it. address is the caller's, for a channel that has none.
func (b *shared) locate(ch *model.Channel, address string) (*provider.Channel, provider.Template, error) {
	spec := &ch.Spec
	template := ch.Template()
	switch {
	case spec.Address == "" && address == "":
		return nil, template, fmt.Errorf("channel %s has no address in the document: pass bus.WithAddress or bus.At", spec.Name)
	case spec.Address != "" && address != "":
		return nil, template, fmt.Errorf("channel %s has the address %s, which cannot be replaced", spec.Name, spec.Address)
	case address != "":
		if err := provider.CheckAddress(address, b.caps.Wildcards); err != nil {
			return nil, template, err
		}
		at := *spec
		at.Address = address
		spec = &at
		template = provider.Literal(address)
	}
	return spec, template, nil
}

// place is locate for a channel that must be provisioned.
func (b *shared) place(ctx context.Context, ch *model.Channel, address string) (*provider.Channel, provider.Template, error) {
	spec, template, err := b.locate(ch, address)
	if err != nil {
		return nil, template, err
	}
	here := placement{ch, spec.Address}
	b.topology.mu.Lock()
	ready := b.topology.ready[here]
	known := slices.Contains(b.topology.documents, ch.Document())
	b.topology.mu.Unlock()
	if !known {
		if err := b.provisionDocument(ctx, ch.Document(), false); err != nil {
			return nil, template, err
		}
		ready = b.serves(ch)
	}
	if ready {
		return spec, template, nil
	}
	return spec, template, b.provision(ctx, provider.Topology{Channels: []*provider.Channel{spec}}, []placement{here})
}

// channels returns every channel that the bus has provisioned, in document order.
func (b *shared) channels() []*provider.Channel {
	b.topology.mu.Lock()
	defer b.topology.mu.Unlock()
	var specs []*provider.Channel
	for _, d := range b.topology.documents {
		for _, ch := range d.Channels() {
			if b.topology.ready[placement{ch, ch.Spec.Address}] {
				specs = append(specs, &ch.Spec)
			}
		}
	}
	for place := range b.topology.ready {
		if at := place.channel.Spec; at.Address == "" {
			at.Address = place.address
			specs = append(specs, &at)
		}
	}
	return specs
}

// Drift returns the settings in which the broker's existing streams, topics and
// groups differ from the document. Each was also logged.
func (b *Bus) Drift() []provider.Drift {
	b.topology.mu.Lock()
	defer b.topology.mu.Unlock()
	return slices.Clone(b.topology.drift)
}
