package spec

import (
	"cmp"
	"go/token"
	"reflect"
	"regexp"
	"strings"

	"golang.org/x/mod/module"

	"github.com/evgen-dev/evgen/internal/source"
)

func (l *loader) goName(n *source.Node) string {
	name := n.Get("x-go-name")
	if name != nil && (!token.IsIdentifier(name.Text) || !token.IsExported(name.Text)) {
		l.diags.Errorf(name.Pos, "x-go-name must be an exported Go identifier, not %s", describe(name)).
			WithFix("start with a capital letter, and use only letters, digits and _")
		return ""
	}
	return name.Str()
}

// standardImports are the packages that x-go-type may name with no x-go-type-import.
var standardImports = map[string]string{
	"time": "time", "json": "encoding/json", "big": "math/big", "net": "net", "netip": "net/netip", "url": "net/url",
}

func (l *loader) goType(n *source.Node) *GoType {
	written := n.Get("x-go-type")
	imported := n.Get("x-go-type-import")
	if written == nil {
		if imported != nil {
			l.diags.Warnf(imported.Pos, "x-go-type-import is ignored with no x-go-type beside it")
		}
		return nil
	}
	const fix = "write x-go-type: decimal.Decimal with x-go-type-import: github.com/shopspring/decimal"
	if written.Kind != source.String {
		l.diags.Warnf(written.Pos, "this form of x-go-type is another generator's and is ignored").WithFix(fix)
		return nil
	}
	t := &GoType{Pos: written.Pos, Name: written.Text, Import: cmp.Or(imported.Str(), imported.Get("path").Str())}
	qualifier := ""
	if i := strings.LastIndexByte(t.Name, '.'); i >= 0 {
		qualifier = t.Name[:i]
		t.Name = t.Name[i+1:]
	}
	if strings.Contains(qualifier, "/") {
		t.Import = cmp.Or(t.Import, qualifier)
	}
	t.Import = cmp.Or(t.Import, standardImports[qualifier])
	switch {
	case !token.IsIdentifier(t.Name) || strings.ContainsAny(qualifier, "*[] ") || t.Import != "" && !token.IsExported(t.Name):
		l.diags.Errorf(written.Pos, "x-go-type must name one type, and %q does not", written.Text).WithFix(fix)
	case t.Import == "" && qualifier != "":
		l.diags.Errorf(written.Pos, "x-go-type does not say where package %s is", qualifier).WithFix(fix)
	case t.Import != "" && module.CheckImportPath(t.Import) != nil:
		l.diags.Errorf(cmp.Or(imported, written).Pos, "%q is not an import path", t.Import).WithFix(fix)
	default:
		return t
	}
	return nil
}

var (
	tagKey  = regexp.MustCompile(`^[\w.-]+$`)
	tagList = regexp.MustCompile(`^(?:\s*[\w.-]+:"(?:[^"\\]|\\.)*")+\s*$`)
	tagPair = regexp.MustCompile(`([\w.-]+):"(?:[^"\\]|\\.)*"`)
)

// goTags reads x-go-tags: an object, or a string in the form of a struct tag.
func (l *loader) goTags(n *source.Node) map[string]string {
	written := n.Get("x-go-tags")
	if written == nil {
		return nil
	}
	tags := map[string]string{}
	sound := written.Kind == source.Object || tagList.MatchString(written.Text)
	for _, pair := range tagPair.FindAllStringSubmatch(written.Text, -1) {
		tags[pair[1]] = reflect.StructTag(pair[0]).Get(pair[1])
	}
	for _, m := range written.Members {
		sound = sound && tagKey.MatchString(m.Key) && m.Value.Kind < source.Array
		tags[m.Key] = m.Value.Text
	}
	if !sound {
		l.diags.Errorf(written.Pos, "x-go-tags must give a text for each tag key").WithFix("write x-go-tags: {db: order_id}")
		return nil
	}
	if _, ok := tags["json"]; ok {
		l.diags.Errorf(written.Pos, "x-go-tags cannot set the json tag, which is the property's name on the wire").WithFix("rename the Go field with x-go-name")
		delete(tags, "json")
	}
	return tags
}
