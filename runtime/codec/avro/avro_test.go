package avro_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/event"
)

type user struct {
	Name  string  `avro:"name"`
	Email *string `avro:"email"`
	Role  string  `avro:"role"`
}

const userSchema = `{"type":"record","name":"User","fields":[
	{"name":"name","type":"string"},
	{"name":"email","type":["null","string"],"default":null},
	{"name":"role","type":{"type":"enum","name":"Role","symbols":["GUEST","ADMIN"]}}]}`

func Example() {
	ada := user{Name: "Ada", Email: new("a@b.c"), Role: "ADMIN"}
	for _, encoding := range []avro.Encoding{avro.Binary, avro.JSON, avro.PlainJSON} {
		data, err := avro.New[user](encoding, userSchema).Codec().Append(nil, &ada)
		fmt.Printf("%#q %v\n", data, err)
	}
	// Output:
	// "\x06Ada\x02\na@b.c\x02" <nil>
	// `{"name":"Ada","email":{"string":"a@b.c"},"role":"ADMIN"}` <nil>
	// `{"name":"Ada","email":"a@b.c","role":"ADMIN"}` <nil>
}

func TestErrorsNameThePlaceAndNoValue(t *testing.T) {
	binary, text := avro.New[user](avro.Binary, userSchema).Codec(), avro.New[user](avro.PlainJSON, userSchema).Codec()
	kept, encodeErr := binary.Append([]byte("kept"), &user{Role: "secret"})
	if string(kept) != "kept" {
		t.Errorf("dst became %q", kept)
	}
	for i, c := range []struct {
		err           error
		pointer, rule string
	}{
		{encodeErr, "/role", "type"},
		{binary.Decode([]byte("\x0csecret\x00\x08"), new(user)), "/role", "type"},
		{binary.Decode([]byte("\x7esecret"), new(user)), "/name", "syntax"},
		{binary.Decode([]byte("\x00\x00\x00secret"), new(user)), "", "syntax"},
		{text.Decode([]byte(`{"name":"a","role":"secret"}`), new(user)), "/role", "type"},
		{text.Decode([]byte(`{"role":"GUEST"}`), new(user)), "/name", "required"},
		{text.Decode([]byte(`{"name":"a","role":"GUEST"} secret`), new(user)), "", "type"},
	} {
		e, ok := errors.AsType[*event.ValidationError](c.err)
		if !ok || e.Pointer != c.pointer || e.Rule != c.rule || strings.Contains(e.Error(), "secret") {
			t.Errorf("case %d: got %v", i, c.err)
		}
	}
}

func TestDecodeReplacesTheValueAndKeepsNoInput(t *testing.T) {
	data, v := []byte("\x06Ada\x00\x00"), user{Email: new("old")}
	err := avro.New[user](avro.Binary, userSchema).Codec().Decode(data, &v)
	clear(data)
	if err != nil || v != (user{Name: "Ada", Role: "GUEST"}) {
		t.Errorf("got %+v, %v", v, err)
	}
}

type either struct {
	_    avro.Union
	Int  *int32    `avro:"int"`
	List *[]either `avro:"array"`
	Text *string   `avro:"string"`
}

func TestAUnionHoldsExactlyOneBranch(t *testing.T) {
	c := avro.New[either](avro.Binary, `["int","string",{"type":"array","items":["int","string"]}]`).Codec()
	endless := make([]either, 1)
	endless[0].List = &endless
	for _, v := range []either{{}, {Int: new(int32(1)), Text: new("a")}, {List: &endless}} {
		if _, err := c.Append(nil, &v); err == nil {
			t.Errorf("%+v was encoded", v)
		}
	}
}
