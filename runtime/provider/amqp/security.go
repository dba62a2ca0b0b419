package amqp

import (
	"cmp"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// The SASL mechanisms that RabbitMQ has.
const (
	mechanismPlain    = "PLAIN"
	mechanismAMQPlain = "AMQPLAIN"
	mechanismExternal = "EXTERNAL"
)

// mechanisms returns the ways to log in, the preferred one first. It makes them
// anew for each handshake, because the AMQP client wipes the password that it used.
func (c *client) mechanisms(secrets provider.Credentials, scheme provider.SecurityScheme) []amqp091.Authentication {
	user := secrets.User
	password := cmp.Or(secrets.Password, secrets.Token)
	if scheme.Type == "apiKey" && scheme.In == "user" {
		user = secrets.Token
		password = secrets.Password
	}
	names := []string{mechanismPlain}
	if user == "" && password == "" {
		user = "guest"
		password = "guest"
		if tls := c.config.TLS; tls != nil && (len(tls.Certificates) > 0 || tls.GetClientCertificate != nil) {
			names = []string{mechanismExternal, mechanismPlain}
		}
	}
	if c.options.mechanisms != nil {
		names = c.options.mechanisms
	}
	var list []amqp091.Authentication
	for _, name := range names {
		switch name {
		case mechanismPlain:
			list = append(list, &amqp091.PlainAuth{Username: user, Password: password})
		case mechanismAMQPlain:
			list = append(list, &amqp091.AMQPlainAuth{Username: user, Password: password})
		case mechanismExternal:
			list = append(list, &amqp091.ExternalAuth{})
		}
	}
	return list
}
