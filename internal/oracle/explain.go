package oracle

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
)

const (
	// own ends the keyword path of an error whose message was written here. The
	// library's messages quote values, so they are never passed on.
	own = "own"
	// keyMark goes before each key in a location, as the library takes an empty step for no step.
	keyMark = "."
)

// explain picks one broken rule from the library's tree of failures, the same one every time.
func (g *graph) explain(failure *jsonschema.ValidationError, value any) *event.ValidationError {
	via := ""
	for {
		s, rule, detail := g.locate(failure)
		if rule == "anyOf" || rule == "oneOf" {
			if branch := g.meantBranch(failure); branch != nil {
				failure = branch
				continue
			}
		}
		if len(failure.Causes) > 0 && !slices.Contains([]string{"anyOf", "oneOf", "minContains", "propertyNames"}, rule) {
			via = cmp.Or(rule, via)
			failure = slices.MinFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
				return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.AbsoluteKeywordLocation, b.AbsoluteKeywordLocation))
			})
			continue
		}
		path := steps(failure.InstanceLocation)
		e := &event.ValidationError{Rule: rule, Message: demand(s, rule)}
		switch {
		case detail == own:
			e.Message = failure.Message
		case rule == "" && via == "additionalProperties":
			e.Rule = via
		case rule == "":
			e.Rule = "false"
		case rule == "propertyNames":
			path = steps(place(failure))
		case rule == "required":
			path = append(path, missingKey(s.Required, objectAt(value, path)))
		case rule == "dependentRequired":
			e.Rule = "dependencies"
			path = append(path, missingDependent(s, objectAt(value, path)))
		case rule == "minContains" && s.MinContains == nil:
			e.Rule = "contains"
		}
		e.Pointer += jsonpointer.Of(path...)
		return e
	}
}

func (g *graph) locate(failure *jsonschema.ValidationError) (s *spec.Schema, rule, detail string) {
	location, path, _ := strings.Cut(failure.AbsoluteKeywordLocation, "/")
	index, _ := strconv.Atoi(location)
	rule, detail, _ = strings.Cut(path, "/")
	return g.sources[index], rule, detail
}

// place is where a failure lies. That of a member is reported at its object.
func place(failure *jsonschema.ValidationError) string {
	if len(failure.Causes) == 1 {
		return failure.Causes[0].InstanceLocation
	}
	return failure.InstanceLocation
}

func keyStep(key string) string { return keyMark + url.PathEscape(key) }

func steps(location string) []string {
	path := strings.Split(location, "/")[1:]
	for i, step := range path {
		path[i], _ = url.PathUnescape(strings.TrimPrefix(step, keyMark))
	}
	return path
}

func objectAt(value any, path []string) map[string]any {
	for _, step := range path {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			i, _ := strconv.Atoi(step)
			value = v[i]
		}
	}
	object, _ := value.(map[string]any)
	return object
}

// missingKey returns the first of keys that an object lacks.
func missingKey(keys []string, object map[string]any) string {
	for _, key := range keys {
		if _, ok := object[key]; !ok {
			return key
		}
	}
	return ""
}

// missingDependent returns the first key that an object lacks, and that another of its keys requires.
func missingDependent(s *spec.Schema, object map[string]any) string {
	var required []string
	for _, d := range s.Dependencies {
		if _, ok := object[d.Name]; ok {
			required = append(required, d.Required...)
		}
	}
	return missingKey(required, object)
}

// demand says what a keyword of s asks for.
func demand(s *spec.Schema, rule string) string {
	if text, ok := fixedDemands[rule]; ok {
		return text
	}
	switch rule {
	case "type":
		return "must be " + s.Types.Kinds().String()
	case "const":
		return "must be " + string(s.Const.JSON())
	case "enum":
		const most = 12
		if len(s.Enum) > most {
			return fmt.Sprintf("must be one of the %d listed values", len(s.Enum))
		}
		var values []string
		for _, n := range s.Enum {
			values = append(values, string(n.JSON()))
		}
		return "must be one of " + strings.Join(values, ", ")
	}
	return map[string]string{
		"minimum":          "must be at least " + string(s.Minimum),
		"maximum":          "must be at most " + string(s.Maximum),
		"exclusiveMinimum": "must be above " + string(s.ExclusiveMinimum),
		"exclusiveMaximum": "must be below " + string(s.ExclusiveMaximum),
		"multipleOf":       "must be a multiple of " + string(s.MultipleOf),
		"minLength":        counted("least", s.MinLength, "character"),
		"maxLength":        counted("most", s.MaxLength, "character"),
		"minItems":         counted("least", s.MinItems, "item"),
		"maxItems":         counted("most", s.MaxItems, "item"),
		"minContains":      counted("least", s.MinContains, "matching item"),
		"maxContains":      counted("most", s.MaxContains, "matching item"),
		"minProperties":    counted("least", s.MinProperties, "key"),
		"maxProperties":    counted("most", s.MaxProperties, "key"),
	}[rule]
}

var fixedDemands = map[string]string{
	"":                  "is not allowed",
	"required":          "is required",
	"uniqueItems":       "must not repeat an item",
	"propertyNames":     "is not an allowed key",
	"dependentRequired": "is required, since another key is present",
	"not":               "must not match the excluded schema",
	"anyOf":             "must match one of the alternatives",
	"oneOf":             "must match exactly one of the alternatives",
}

func counted(side string, limit *int, unit string) string {
	n := count(limit, 1)
	if n != 1 {
		unit += "s"
	}
	return fmt.Sprintf("must have at %s %d %s", side, n, unit)
}
