package avro

import (
	"bytes"
	"encoding/json"
	"math/big"

	"github.com/google/uuid"
	"github.com/twmb/avro"
)

// appendPlain writes as plain JSON what the library wrote with tagged unions.
func (n *node) appendPlain(dst []byte, tagged json.RawMessage) ([]byte, error) {
	switch {
	case isDecimal(n), n.logical == "uuid" && n.kind == "fixed":
		return n.appendPlainLogical(dst, tagged)
	case len(n.parts) == 0, string(tagged) == "null":
		return append(dst, tagged...), nil
	}
	decoder := json.NewDecoder(bytes.NewReader(tagged))
	if _, err := decoder.Token(); err != nil {
		return dst, err
	}
	if n.kind == "union" {
		name, value, err := nextMember(decoder, true)
		if err != nil {
			return dst, err
		}
		return n.branch(name).appendPlain(dst, value)
	}
	dst = append(dst, tagged[0])
	for i := 0; decoder.More(); i++ {
		key, value, err := nextMember(decoder, n.kind != "array")
		if err != nil {
			return dst, err
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.kind != "array" {
			quoted, _ := json.Marshal(key) // a string cannot fail
			dst = append(append(dst, quoted...), ':')
		}
		// A record's fields come in order, and an array or map has one part for all its items.
		dst, err = n.parts[min(i, len(n.parts)-1)].appendPlain(dst, value)
		if err != nil {
			return dst, err
		}
	}
	return append(dst, tagged[len(tagged)-1]), nil
}

func nextMember(decoder *json.Decoder, keyed bool) (key string, value json.RawMessage, err error) {
	if keyed {
		token, err := decoder.Token()
		if err != nil {
			return "", nil, err
		}
		key, _ = token.(string)
	}
	err = decoder.Decode(&value)
	return key, value, err
}

var bigDecimal = avro.MustParse(`{"type":"bytes","logicalType":"big-decimal"}`)

func (n *node) appendPlainLogical(dst []byte, quoted json.RawMessage) ([]byte, error) {
	if n.logical == "big-decimal" {
		number := new(big.Rat)
		err := bigDecimal.DecodeJSON(quoted, number)
		digits, _ := number.FloatPrec()
		return append(dst, number.FloatString(digits)...), err
	}
	var data []byte
	if err := anyBytes.DecodeJSON(quoted, &data); err != nil {
		return dst, err
	}
	if n.logical == "decimal" {
		return append(dst, avro.RatFromBytes(data, n.Scale).FloatString(n.Scale)...), nil
	}
	id, err := uuid.FromBytes(data)
	return append(dst, `"`+id.String()+`"`...), err
}

var anyBytes = avro.MustParse(`"bytes"`)
