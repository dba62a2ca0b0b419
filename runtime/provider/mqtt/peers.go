package mqtt

import (
	"context"
	"errors"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// peerBinding marks the channel on which the instances of a service's group share work.
type peerBinding struct{ service service }

func (peerBinding) Protocol() string { return "mqtt" }

// PeerChannel implements [provider.PeerNamer].
func (c *client) PeerChannel(s provider.Subscription) *provider.Channel {
	name := c.serviceOf(s.Group)
	address := c.branch(membersBranch, name) + "peers/" + groupID(c.base+s.Address.String(), s.Group) + "/{peer}"
	return &provider.Channel{Name: address, Address: address, Transient: true, Bindings: provider.Bindings{peerBinding{name}}}
}

// peerConn returns the service's connection for a channel of [client.PeerChannel], and nil for any other.
// It fails for a user with no right to the channel, before a broker can cut a connection for that.
func (c *client) peerConn(ctx context.Context, ch *provider.Channel) (*serviceConn, error) {
	if ch == nil || !ch.Transient {
		return nil, nil
	}
	name := provider.BindingOf[peerBinding](ch.Bindings).service
	if name == noService {
		return nil, nil
	}
	s, err := c.service(ctx, name)
	if errors.Is(err, errNoAccess) && !errors.Is(err, provider.ErrUnsupported) {
		return nil, fmt.Errorf("%w: %w", provider.ErrUnsupported, err)
	}
	return s, err
}
