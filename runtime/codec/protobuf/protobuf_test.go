package protobuf_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evgen-dev/evgen/runtime/codec/protobuf"
	"github.com/evgen-dev/evgen/runtime/event"
)

func Example() {
	count := wrapperspb.Int64(150)
	for _, encoding := range []protobuf.Encoding{protobuf.Binary, protobuf.JSON} {
		data, err := protobuf.New(encoding, (*wrapperspb.Int64Value)(nil)).Codec().Append(nil, &count)
		fmt.Printf("%#q %v\n", data, err)
	}
	// Output:
	// "\b\x96\x01" <nil>
	// `"150"` <nil>
}

func TestErrorsQuoteNoValue(t *testing.T) {
	var v *descriptorpb.UninterpretedOption_NamePart // it has two required fields
	binary, text := protobuf.New(protobuf.Binary, v).Codec(), protobuf.New(protobuf.JSON, v).Codec()
	_, nilErr := binary.Append(nil, &v)
	for i, c := range []struct {
		err  error
		want string
	}{
		{nilErr, "nil pointer"},
		{binary.Decode([]byte("\x0a\x06secret"), &v), "is_extension"},
		{binary.Decode([]byte("\x0a\x7fsecret"), &v), "not a valid"},
		{text.Decode([]byte(`{"namePart":"a","isExtension":"secret"}`), &v), "not a valid"},
	} {
		e, ok := errors.AsType[*event.ValidationError](c.err)
		if !ok || !strings.Contains(e.Message, c.want) || strings.Contains(e.Error(), "secret") {
			t.Errorf("case %d: got %v", i, c.err)
		}
	}
}

func TestUnknownFieldsPassThrough(t *testing.T) {
	var v *wrapperspb.Int64Value
	c, data := protobuf.New(protobuf.Binary, v).Codec(), "\x08\x01\x12\x03new"
	if err := c.Decode([]byte(data), &v); err != nil {
		t.Fatal(err)
	}
	if out, err := c.Append(nil, &v); string(out) != data {
		t.Errorf("got %q, %v", out, err)
	}
}
