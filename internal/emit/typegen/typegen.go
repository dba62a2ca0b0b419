// Package typegen writes the Go types of schemas and their codecs. Package types has made every decision.
package typegen

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
)

const (
	codecPath     = "github.com/evgen-dev/evgen/runtime/codec"
	formatPath    = codecPath + "/format"
	patternPath   = codecPath + "/pattern"
	backtrackPath = patternPath + "/backtrack"
	eventPath     = "github.com/evgen-dev/evgen/runtime/event"
	jsonPath      = "encoding/json"
)

func nameImports(file *jen.File) {
	file.ImportNames(map[string]string{
		codecPath: "codec", formatPath: "format", patternPath: "pattern", backtrackPath: "backtrack", eventPath: "event",
	})
}

// GoType returns the Go type of t.
func GoType(t *types.Type) jen.Code { return goType(t) }

// Codec returns an expression of type codec.Codec[T] for a root type.
func Codec(t *types.Type) jen.Code { return jen.Id(t.Codec) }

func goType(t *types.Type) *jen.Statement {
	switch {
	case t.Import != "":
		return jen.Qual(t.Import, t.Name)
	case t.Name != "":
		return jen.Id(t.Name)
	}
	return spelledOut(t)
}

// spelledOut returns a type that is not a struct without its name.
func spelledOut(t *types.Type) *jen.Statement {
	switch t.Kind {
	case types.Bool:
		return jen.Bool()
	case types.Int:
		return jen.Id("int" + strconv.Itoa(t.Bits))
	case types.Uint:
		return jen.Id("uint" + strconv.Itoa(t.Bits))
	case types.Float:
		return jen.Float64()
	case types.Number:
		return jen.Qual(jsonPath, "Number")
	case types.String:
		return jen.String()
	case types.Time:
		return jen.Qual("time", "Time")
	case types.Bytes:
		return jen.Index().Byte()
	case types.List:
		return jen.Index().Add(goType(t.Elem))
	case types.Map:
		return mapOf(t.Elem)
	case types.Nullable:
		return jen.Qual(eventPath, "Nullable").Types(goType(t.Elem))
	case types.Pointer:
		return jen.Op("*").Add(goType(t.Elem))
	case types.Checked:
		return goType(t.Elem)
	case types.External:
		if t.GoType.Import == "" {
			return jen.Id(t.GoType.Name)
		}
		return jen.Qual(t.GoType.Import, t.GoType.Name)
	}
	return jen.Qual(jsonPath, "RawMessage")
}

func mapOf(elem *types.Type) *jen.Statement { return jen.Map(jen.String()).Add(goType(elem)) }

// zero returns the zero value of a declared type.
func zero(t *types.Type) *jen.Statement {
	switch t.Kind {
	case types.Bool:
		return jen.False()
	case types.Int, types.Uint, types.Float:
		return jen.Lit(0)
	case types.String:
		return jen.Lit("")
	case types.Struct, types.Union, types.Box:
		return goType(t).Values()
	}
	return jen.Nil()
}

// text returns a string literal, in back quotes where that saves escapes.
func text(s string) *jen.Statement {
	if strings.ContainsAny(s, `"\`) && strconv.CanBackquote(s) && !strings.ContainsFunc(s, unprintable) {
		return jen.Id("`" + s + "`")
	}
	return jen.Lit(s)
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }
