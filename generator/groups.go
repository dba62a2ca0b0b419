package generator

import (
	"maps"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/groups"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/spec/diag"
)

// checkGroups refuses a package that drops a consumer group of the one that it replaces for a new group.
func checkGroups(p *ir.Package, opts Options, diags *diag.List) {
	if opts.Replaces == "" || p.TypesOnly {
		return
	}
	old, err := generatedFiles(opts.Replaces)
	if err != nil {
		return // Compare reports it
	}
	var sources [][]byte
	for _, name := range slices.Sorted(maps.Keys(old)) {
		sources = append(sources, old[name])
	}
	for _, r := range groups.Replaced(groups.OfPackage(sources), consumers(p)) {
		report := diags.Errorf
		switch {
		case mayDrop(opts.DropGroups, r.Old.Group):
			continue
		case r.New.Kind == groups.Mirror && p.Mirror == nil, r.New.Kind == groups.Operation && p.Application == nil:
			continue
		case r.New.Kind == groups.Mirror && p.Application != nil:
			report = diags.Warnf // most packages that have both sides never use the mirror
		}
		report(r.New.Pos, "%s", r).WithFix("%s\nto let it go from this package, generate once with --drop-group %q", r.Pin(), r.Old.Group)
	}
}

func consumers(p *ir.Package) []groups.Consumer {
	all := groups.OfDocument(p.Wire)
	if p.Triggers == nil {
		return all
	}
	for _, route := range p.Triggers.Routes {
		name := route.Source.Name
		c := groups.Consumer{Kind: groups.Trigger, Name: name.Value, Group: route.Delivery.Group, Pos: name.Pos}
		for _, watch := range route.Watches {
			c.Channels = append(c.Channels, groups.Identify(watch.Channel.Channel)...)
		}
		all = append(all, c)
	}
	return all
}

func mayDrop(patterns []string, group string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wildcard := strings.CutSuffix(pattern, "*")
		return pattern == group || wildcard && strings.HasPrefix(group, prefix)
	})
}
