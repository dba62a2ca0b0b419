package emit

import (
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/foreigngen"
	"github.com/evgen-dev/evgen/internal/ir"
)

// keyFuncs declares the functions that give and read a message's Avro key.
func keyFuncs(file *jen.File, m *ir.Message) {
	declare(file, withKeyFunc(m), fmt.Sprintf("%s gives the key of %s in a batch, or that of a delete.", m.WithKey, m.Info.Name))
	declare(file, keyOfFunc(m), fmt.Sprintf("%s returns the key of a received %s, or of a delete. It fails if the sender's key does not fit its schema.", m.KeyOf, m.Info.Name))
}

func withKeyFunc(m *ir.Message) jen.Code {
	text := jen.Id(m.AvroKey.Var).Dot("Text").Call(jen.Id("key"))
	return jen.Func().Id(m.WithKey).Params(jen.Id("key").Add(foreigngen.GoType(m.AvroKey))).Qual(busPath, "PublishOption").
		Block(jen.Return(jen.Qual(generatedPath, "WithKeyText").Call(text)))
}

func keyOfFunc(m *ir.Message) jen.Code {
	return jen.Func().Id(m.KeyOf).Params(jen.Id("e").Qual(busPath, "AnyEvent")).Params(foreigngen.GoType(m.AvroKey), jen.Error()).
		Block(jen.Return(jen.Id(m.AvroKey.Var).Dot("Parse").Call(jen.Id("e").Dot("Metadata").Call().Dot("EntityID"))))
}

// addKey adds the parameter for a message's key, and the option that passes it on.
func (s *signature) addKey(m *ir.Message) {
	goType := jen.String()
	option := jen.Qual(busPath, "WithKey")
	if m.AvroKey != nil {
		goType = foreigngen.GoType(m.AvroKey)
		option = jen.Id(m.WithKey)
	}
	s.params = append(s.params, jen.Id("key").Add(goType))
	s.options = append(s.options, option.Call(jen.Id("key")))
}
