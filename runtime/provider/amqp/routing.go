package amqp

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

// maxName is the length of AMQP's short string.
const maxName = 255

// isQueue reports whether the channel's address names a queue.
func isQueue(c *provider.Channel) bool {
	b := amqpbinding.Of(c)
	return b.IsQueue || b.Exchange.Type == "default"
}

// Observable reports whether a subscription with no group gets copies of the
// channel's messages. With no exchange to copy from, it could only compete for them.
func Observable(c *provider.Channel) bool { return exchangeOf(c) != "" }

// exchangeOf returns the exchange that the channel is published to. The one
// with no name routes to the queue that the routing key names.
func exchangeOf(c *provider.Channel) string {
	b := amqpbinding.Of(c)
	switch {
	case b.Exchange.Type == "default":
		return ""
	case b.IsQueue:
		return b.Exchange.Name
	}
	return cmp.Or(b.Exchange.Name, "amq.topic")
}

// queueName returns the queue that a queue channel has at address.
func queueName(c *provider.Channel, address string) string {
	if address == c.Address {
		return cmp.Or(amqpbinding.Of(c).Queue.Name, address)
	}
	return address
}

// bindingKeys returns the keys that catch address on an exchange of the given type.
func bindingKeys(kind string, address provider.Template) ([]string, error) {
	switch {
	case len(address.Params()) == 0 || !routesByKey(kind):
		return []string{address.String()}, nil
	case kind == amqp091.ExchangeTopic && strings.Contains(address.String(), "/"):
		// Such an address may have dots in its values.
		return []string{address.Filter(".", "#")}, nil
	case kind == amqp091.ExchangeTopic:
		return []string{address.Filter(".", "*")}, nil
	}
	param := address.Params()[0]
	if len(param.Enum) == 0 {
		return nil, fmt.Errorf("a %s exchange has no wildcards: give parameter %s an enum, or subscribe to one value: %w", kind, param.Name, provider.ErrUnsupported)
	}
	var keys []string
	for _, value := range param.Enum {
		narrow, err := address.Narrow(param.Name, value, "")
		if err != nil {
			return nil, err
		}
		more, err := bindingKeys(kind, narrow)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	return keys, nil
}

func routesByKey(kind string) bool {
	return kind != amqp091.ExchangeFanout && kind != amqp091.ExchangeHeaders
}

// checkNames refuses what the client could only fail on in the middle of a frame.
func checkNames(what string, names ...string) error {
	for _, name := range names {
		if len(name) > maxName {
			return fmt.Errorf("%s has %d bytes, and AMQP allows %d", what, len(name), maxName)
		}
	}
	return nil
}
