package wire

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// AsyncAPI's Redis binding has no fields. FastStream writes into it the command that it uses.
func redisMethod(c *spec.Channel) string { return c.Bindings["redis"].Get("method").Str() }

// usesPubSub reports whether the binding asks for Redis's Pub/Sub, on a channel that no other broker carries.
func (o *outliner) usesPubSub(c *spec.Channel) bool {
	servers := c.Servers
	if len(servers) == 0 {
		servers = o.Source.Servers
	}
	elsewhere := slices.ContainsFunc(servers, func(s *spec.Server) bool { return provider.Package(s.Protocol) != provider.Package("redis") })
	return !elsewhere && slices.Contains([]string{"publish", "subscribe", "psubscribe"}, redisMethod(c))
}

// checkRedis warns of the channels on which evgen would not meet the program that the binding describes.
func (d *Document) checkRedis(diags *diag.List) {
	for _, c := range d.Channels {
		method, _ := c.Source.Bindings["redis"].Member("method")
		switch name := redisMethod(c.Source); {
		case name == "lpop" || name == "rpush":
			diags.Warnf(method.KeyPos, "Redis lists are not supported, so channel %s is a stream", c.Spec.Name).WithFix("use a stream in the other program too")
		case name == "psubscribe" && len(c.Spec.Template().Params()) == 0:
			diags.Warnf(method.KeyPos, "the address of channel %s is not read as a pattern", c.Spec.Name).WithFix("write each wildcard as a {parameter}")
		}
	}
}
