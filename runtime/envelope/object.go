package envelope

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-faster/jx"
)

// object writes the members of a JSON object whose brace is open.
type object struct{ jx.Writer }

func (o *object) key(name string) *jx.Writer {
	if o.Buf[len(o.Buf)-1] != '{' {
		o.Comma()
	}
	o.FieldStart(name)
	return &o.Writer
}

func (o *object) text(name, value string) { o.key(name).Str(strings.ToValidUTF8(value, "\uFFFD")) }

// members visits each member of a body that is one JSON object. A syntax error
// is put in our own words, because the parser's quote the body.
func members(body []byte, visit func(key, raw []byte) error) error {
	var failure error
	d := jx.DecodeBytes(body)
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		raw, err := d.Raw()
		if err == nil && failure == nil && len(key) > 0 {
			failure = visit(key, bytes.TrimSpace(raw))
		}
		return err
	})
	if err != nil || !errors.Is(d.Skip(), io.EOF) {
		return errors.New("the body is not a JSON object")
	}
	return failure
}
