package bus

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// topology remembers what has been provisioned.
type topology struct {
	mu sync.Mutex
	// server is the name of the document's server, where Connect was given one.
	server    string
	documents []*Document
	ready     map[placement]bool
	drift     []provider.Drift
}

// placement is a channel at an address, which differs from the document's where
// the caller supplies it.
type placement struct {
	channel *Channel
	address string
}

// Prepare does for a bus from [New] what Connect does after dialling: it checks
// that there are keys for the document's encrypted messages, and creates its
// missing streams, topics and consumer groups.
func (b *Bus) Prepare(ctx context.Context, d *Document) error {
	if err := b.checkKeys(d); err != nil {
		return err
	}
	return b.provisionDocument(ctx, d, !b.passive)
}

func (s *settings) checkKeys(d *Document) error {
	for _, c := range d.channels {
		for _, m := range c.Messages {
			if err := s.needKeys(m); err != nil && !s.keyless {
				return fmt.Errorf("%w, or bus.WithoutKeys in a program that does not use it", err)
			}
		}
	}
	return nil
}

func (s *settings) needKeys(m Message) error {
	if m.Info().Encrypt && s.keys == nil {
		return fmt.Errorf("message %s is encrypted and the bus has no keys: pass bus.WithKeys", m.Name())
	}
	return nil
}

func (c *core) provisionDocument(ctx context.Context, d *Document, groups bool) error {
	var t provider.Topology
	var places []placement
	for _, ch := range d.channels {
		if c.serves(ch) {
			t.Channels, places = append(t.Channels, &ch.Spec), append(places, placement{ch, ch.Spec.Address})
		}
	}
	for _, op := range d.operations {
		if s := op.Delivery.subscription(&op.Channel.Spec, op.Channel.template); groups && c.caps.Groups && c.serves(op.Channel) && s.Group != "" && c.checkStart(s.Start) == nil {
			s.Ordered = slices.ContainsFunc(op.Channel.Messages, hasKey)
			s.Bindings = op.Bindings
			t.Groups = append(t.Groups, s)
		}
	}
	if err := c.provision(ctx, t, places); err != nil {
		return err
	}
	c.topology.mu.Lock()
	defer c.topology.mu.Unlock()
	if !slices.Contains(c.topology.documents, d) {
		c.topology.documents = append(c.topology.documents, d)
	}
	return nil
}

// serves reports whether the channel has an address on the connected server.
func (c *core) serves(ch *Channel) bool {
	server := c.topology.server
	return ch.Spec.Address != "" && (server == "" || len(ch.Servers) == 0 || slices.Contains(ch.Servers, server))
}

// provision holds no lock while it talks to the broker, so that each caller
// keeps its own deadline. Provisioning twice is harmless.
func (c *core) provision(ctx context.Context, t provider.Topology, places []placement) error {
	var drift []provider.Drift
	if p, ok := c.provider.(provider.Provisioner); ok && len(t.Channels) > 0 {
		var err error
		if drift, err = p.Provision(ctx, t); err != nil {
			return err
		}
	}
	c.topology.mu.Lock()
	defer c.topology.mu.Unlock()
	if c.topology.ready == nil {
		c.topology.ready = map[placement]bool{}
	}
	for _, place := range places {
		c.topology.ready[place] = true
	}
	for _, d := range drift {
		if !slices.Contains(c.topology.drift, d) {
			c.topology.drift = append(c.topology.drift, d)
			c.logger.Warn("the broker differs from the document and is used as it is",
				"resource", d.Resource, "setting", d.Setting, "document", d.Want, "broker", d.Have)
		}
	}
	return nil
}

// place returns the channel as the provider sees it, provisioned. address is
// the caller's, for a channel that has none.
func (c *core) place(ctx context.Context, ch *Channel, address string) (*provider.Channel, provider.Template, error) {
	spec, template := &ch.Spec, ch.template
	switch {
	case spec.Address == "" && address == "":
		return nil, template, fmt.Errorf("channel %s has no address in the document: pass bus.WithAddress or bus.At", spec.Name)
	case spec.Address != "" && address != "":
		return nil, template, fmt.Errorf("channel %s has the address %s, which cannot be replaced", spec.Name, spec.Address)
	case address != "":
		if err := provider.CheckAddress(address, c.caps.Wildcards); err != nil {
			return nil, template, err
		}
		at := *spec
		at.Address = address
		spec, template = &at, provider.Literal(address)
	}
	here := placement{ch, spec.Address}
	c.topology.mu.Lock()
	ready, known := c.topology.ready[here], slices.Contains(c.topology.documents, ch.document)
	c.topology.mu.Unlock()
	if !known {
		if err := c.provisionDocument(ctx, ch.document, false); err != nil {
			return nil, template, err
		}
		ready = c.serves(ch)
	}
	if ready {
		return spec, template, nil
	}
	return spec, template, c.provision(ctx, provider.Topology{Channels: []*provider.Channel{spec}}, []placement{here})
}

// channels returns every channel that the bus has provisioned, in document order.
func (c *core) channels() []*provider.Channel {
	c.topology.mu.Lock()
	defer c.topology.mu.Unlock()
	var specs []*provider.Channel
	for _, d := range c.topology.documents {
		for _, ch := range d.channels {
			if c.topology.ready[placement{ch, ch.Spec.Address}] {
				specs = append(specs, &ch.Spec)
			}
		}
	}
	for place := range c.topology.ready {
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
