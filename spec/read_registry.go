package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// separateRegistries takes schema registries out of the servers, where Confluent's exporter lists them,
// and gives a sole one to each Kafka server whose binding names none.
func (l *loader) separateRegistries() {
	brokers := slices.DeleteFunc(slices.Clone(l.doc.Servers), isRegistry)
	if !slices.ContainsFunc(brokers, isKafka) {
		return
	}
	registries := slices.DeleteFunc(l.doc.Servers, func(s *Server) bool { return !isRegistry(s) })
	l.doc.Servers = brokers
	for _, c := range l.doc.Channels {
		c.Servers = slices.DeleteFunc(c.Servers, isRegistry)
	}
	const fix = "remove it, and put its URL in the Kafka server, as bindings: {kafka: {schemaRegistryUrl: URL}}"
	if len(registries) > 1 {
		for _, registry := range registries {
			l.diags.Warnf(registry.Pos, "server %q is one of several schema registries, and is left out, as nothing says which broker uses it", registry.Name).WithFix(fix)
		}
		return
	}
	for _, registry := range registries {
		l.diags.Warnf(registry.Pos, "server %q is a schema registry and not a broker, so it is read as the schemaRegistryUrl of the Kafka servers", registry.Name).WithFix(fix)
		for _, broker := range brokers {
			if isKafka(broker) {
				useRegistry(broker, registry)
			}
		}
	}
}

func isKafka(s *Server) bool { return strings.HasPrefix(s.Protocol, "kafka") }

var (
	registryName = regexp.MustCompile(`(?i)schema[-_ .]?registry`)
	// Confluent Cloud's registries have such hosts, and others such a port.
	registryHost = regexp.MustCompile(`^psrc-|:8081$`)
	httpScheme   = regexp.MustCompile(`(?i)^https?$`)
)

func isRegistry(s *Server) bool {
	switch {
	case !isKafka(s) && !httpScheme.MatchString(s.Protocol):
		return false
	case registryName.MatchString(s.Name):
		return true
	case s.Bindings["kafka"].Get("schemaRegistryUrl") != nil:
		return false
	case isKafka(s) && !httpScheme.MatchString(s.Scheme):
		return false
	case isKafka(s):
		return registryHost.MatchString(s.Host) || registryName.MatchString(s.Host) || registryName.MatchString(s.Description)
	}
	return registryName.MatchString(s.Host) || registryName.MatchString(s.Description) && registryHost.MatchString(s.Host)
}

func useRegistry(broker, registry *Server) {
	binding := broker.Bindings["kafka"]
	if binding.Get("schemaRegistryUrl") != nil {
		return
	}
	url := &source.Node{Kind: source.String, Pos: registry.Pos, Text: registryURL(registry)}
	if broker.Bindings == nil {
		broker.Bindings = Bindings{}
	}
	members := append(slices.Clone(binding.Entries()), source.Member{Key: "schemaRegistryUrl", KeyPos: registry.Pos, Value: url})
	broker.Bindings["kafka"] = source.NewObject(broker.Pos, members)
}

func registryURL(s *Server) string {
	scheme := "https" // credentials go there, so plain HTTP must be asked for
	if strings.EqualFold(s.Scheme, "http") || s.Scheme == "" && s.Protocol == "http" {
		scheme = "http"
	}
	url := scheme + "://" + s.Host + s.Pathname
	for _, v := range s.Variables {
		if v.HasDefault {
			url = strings.ReplaceAll(url, "{"+v.Name+"}", v.Default)
		}
	}
	return url
}
