package generator

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// share ties named schemas to the packages that opts gives for their files. A type written by hand becomes the
// schema's x-go-type. For the others it returns the function that tells their generated package.
func share(doc *spec.Document, opts Options, diags *diag.List) func(*spec.Schema) string {
	if len(opts.Shared)+len(opts.GoTypes) == 0 {
		return nil
	}
	named := namedSchemas(doc)
	files := map[string]string{}
	for _, s := range named {
		if files[s.Pos.File] == "" {
			files[s.Pos.File] = canonical(s.Pos.File)
		}
	}
	each := func(packages map[string]string, tie func(*spec.Schema, string)) {
		// A file comes after its folder, and so overrides it.
		for _, path := range slices.Sorted(maps.Keys(packages)) {
			place := canonical(path)
			used := false
			for _, s := range named {
				if within, err := filepath.Rel(place, files[s.Pos.File]); err == nil && filepath.IsLocal(within) {
					tie(s, packages[path])
					used = true
				}
			}
			if _, err := os.Stat(path); err != nil {
				diags.Errorf(doc.Pos, "the schemas to take from %s cannot be read: %v", packages[path], err).WithFix("correct the path")
			} else if !used {
				diags.Warnf(doc.Pos, "no type is taken from %s, since the document uses no named schema in %s", packages[path], path)
			}
		}
	}
	generated := map[*spec.Schema]string{}
	each(opts.Shared, func(s *spec.Schema, importPath string) {
		generated[s] = importPath
		s.GoName = ir.TypeName(s)
	})
	each(opts.GoTypes, func(s *spec.Schema, importPath string) {
		s.GoType = &spec.GoType{Pos: s.Pos, Name: cmp.Or(s.GoName, naming.Exported(cmp.Or(s.HomeName, s.Name))), Import: importPath}
	})
	return func(s *spec.Schema) string { return generated[s] }
}

func namedSchemas(doc *spec.Document) []*spec.Schema {
	queue := slices.Clone(doc.Schemas)
	for _, m := range doc.Messages {
		queue = append(queue, m.Payload, m.Headers)
	}
	for _, c := range doc.Channels {
		for _, p := range c.Parameters {
			queue = append(queue, p.Schema)
		}
	}
	var named []*spec.Schema
	for seen := map[*spec.Schema]bool{nil: true}; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			queue = append(queue, s.Subschemas()...)
			if s.Name != "" {
				named = append(named, s)
			}
		}
	}
	return named
}

// canonical returns the one spelling of a path, as far as it can be found.
func canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
