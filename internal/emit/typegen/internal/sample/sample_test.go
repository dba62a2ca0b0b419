package sample

import (
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/event"
)

func wantRefusal(t *testing.T, what string, err error, pointer, rule string) {
	t.Helper()
	var got *event.ValidationError
	if !errors.As(err, &got) || got.Pointer != pointer || got.Rule != rule {
		t.Errorf("%.100s: got %v, want %s at %q", what, err, rule, pointer)
	} else if strings.Contains(got.Error(), "SECRET") {
		t.Errorf("%.100s: the error quotes the payload: %v", what, err)
	}
}

func TestRefusalsNameTheirPlaceAndRule(t *testing.T) {
	for _, c := range [][4]string{
		{"order", `{"orderId":"SECRET"}`, "/orderId", "format"},
		{"order", `{"status":"SECRET"}`, "/status", "enum"},
		{"order", `{"Status":"paid"}`, "/orderId", "required"},
		{"order", `{"lines":[{"sku":"ABC-0001","quantity":1}, {"sku":"SECRET"}]}`, "/lines/1/sku", "pattern"},
		{"order", `{"lines":[{"sku":"ABC-0001"}]}`, "/lines/0/quantity", "required"},
		{"order", `{"lines":[]}`, "/lines", "minItems"},
		{"order", `{"note":null}`, "/note", "type"},
		{"order", `{"note":"a","no\u0074e":"b"}`, "/note", "duplicateKey"},
		{"order", `{"a/b":1,"a/b":2}`, "/a~1b", "duplicateKey"},
		{"order", `{"x":{"y":1,"y":2}}`, "/x/y", "duplicateKey"},
		{"order", "{\"note\":\"SECRET\xff\"}", "/note", "syntax"},
		{"order", `{"note":"SECRET`, "/note", "syntax"},
		{"order", ``, "", "syntax"},
		{"numbers", `{"count":1.5}`, "/count", "type"},
		{"numbers", `{"count":9007199254740993}`, "/count", "maximum"},
		{"numbers", `{"count":1e999999999999999999999}`, "/count", "format"},
		{"numbers", `{"small":260}`, "/small", "format"},
		{"numbers", `{"ratio":-1.00000000000000000001}`, "/ratio", "minimum"},
		{"numbers", `{"price":0.125}`, "/price", "multipleOf"},
		{"numbers", `{"ratio":1e400}`, "/ratio", "format"},
		{"numbers", `{"exact":9223372036854775808}`, "/exact", "maximum"},
		{"numbers", `{"other":1}`, "/other", "additionalProperties"},
		{"numbers", `{} {}`, "", "syntax"},
		{"states", `{"holder":null,"gone":1}`, "/gone", "false"},
		{"states", `{"tags":["a","b","\u0061"]}`, "/tags/2", "uniqueItems"},
		{"payment", `{"last4":"1234"}`, "/kind", "required"},
		{"payment", `{"kind":"SECRET"}`, "/kind", "enum"},
		{"payment", `{"x":{"kind":"transfer"},"last4":"1","kind":"card"}`, "/last4", "minLength"},
		{"payment", `{"kind":"card","last4":"1234","kind":"transfer"}`, "/kind", "duplicateKey"},
		{"shape", `{"r":1,"w":1}`, "", "oneOf"},
		{"shape", `true`, "", "type"},
		{"labels", `{"y":1}`, "/y", "additionalProperties"},
		{"loose", `{"name":"a"}`, "/zip", "dependencies"},
		{"loose", `{"zip":"1"}`, "/zip", "minLength"},
		{"pair", `["a",2]`, "", "contains"},
		{"tree", strings.Repeat(`{"next":`, 100_000), "", "depth"},
		{"expression", strings.Repeat(`{"of":`, 100_000), "", "depth"},
	} {
		_, err := roundTrip[c[0]]([]byte(c[1]))
		wantRefusal(t, c[1], err, c[2], c[3])
	}
}

func TestTextComesBackUnchanged(t *testing.T) {
	for _, c := range [][2]string{
		{"states", `{"holder":null}`},
		{"states", `{"holder":"","days":null,"tags":[],"anything":null,"a":1e400,"b":{}}`},
		{"states", `{"holder":"cut \ud83d"}`},
		{"numbers", `{"ticks":18446744073709551615,"ratio":-0,"exact":9223372036854775807}`},
		{"shape", `"2016-12-31T23:59:60Z"`},
		{"shape", `"2030-01-01T00:00:00.1234567891+02:00"`},
		{"loose", `null`},
	} {
		if out, err := roundTrip[c[0]]([]byte(c[1])); string(out) != c[1] {
			t.Errorf("%s comes back as %s, %v", c[1], out, err)
		}
	}
}

func TestEncodingRefuses(t *testing.T) {
	loop := &Tree{}
	loop.Next, loop.Children = loop, event.Some([]Tree{{Next: loop}})
	raw := func(key, value string) map[string]json.RawMessage {
		return map[string]json.RawMessage{key: json.RawMessage(value)}
	}
	for _, c := range []struct {
		value         interface{ Validate() error }
		pointer, rule string
	}{
		{Numbers{Ratio: event.Some(math.NaN())}, "/ratio", "goValue"},
		{Numbers{Exact: event.Some[json.Number]("1,2")}, "/exact", "syntax"},
		{Word("a\xff"), "", "goValue"},
		{loop, "", "depth"},
		{Payment{}, "", "goValue"},
		{Payment{Value: (*Card)(nil)}, "", "goValue"},
		{Card{Kind: "SECRET", Last4: "1234"}, "/kind", "const"},
		{States{AdditionalProperties: raw("days", "1")}, "/days", "goValue"},
		{States{AdditionalProperties: raw("x", `1,"holder":2`)}, "/x", "syntax"},
		{Loose{NotObject: json.RawMessage(` {"name":1}`)}, "", "goValue"},
		{Shape{Value: &ShapeCircle{AdditionalProperties: raw("w", "1")}}, "", "oneOf"},
		{States{Tags: event.Some([]string{"a", "b", "a"})}, "/tags/2", "uniqueItems"},
		{States{AdditionalProperties: raw("x", `"a","b"`)}, "/x", "syntax"},
		{ShapeDateTime{Value: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}, "", "format"},
		{Heir{SKU: "ABC-0001", Quantity: 1, Host: event.Some(netip.IPv6Loopback())}, "/host", "format"},
	} {
		wantRefusal(t, reflect.TypeOf(c.value).String(), c.value.Validate(), c.pointer, c.rule)
	}
}

func TestEncodingJSONAndLiterals(t *testing.T) {
	type outer struct {
		Payments []Payment
		Labels   event.Optional[Labels]
		States   States
	}
	value := outer{Payments: []Payment{{Value: &Card{Last4: "1234"}}}, Labels: event.Some[Labels](nil), States: States{Tags: event.Some[[]string](nil)}}
	const want = `{"Payments":[{"kind":"card","last4":"1234"}],"Labels":{},"States":{"holder":null,"tags":[]}}`
	if got, err := json.Marshal(value); string(got) != want {
		t.Fatalf("got %s, %v", got, err)
	}
	var back outer
	if err := json.Unmarshal([]byte(want), &back); err != nil {
		t.Fatal(err)
	}
	if card, ok := back.Payments[0].Value.(*Card); !ok || card.Kind != "card" {
		t.Errorf("got %#v", back.Payments[0].Value)
	}
}

func TestDefaultsAreReadNotWritten(t *testing.T) {
	States{}.TagsOrDefault()[0] = "changed"
	if got := (States{}).TagsOrDefault(); !reflect.DeepEqual(got, []string{"a", "b"}) {
		t.Errorf("got %q", got)
	}
	if absent, zero := (Numbers{}).CountOrDefault(), (Numbers{Count: event.Some[int64](0)}).CountOrDefault(); absent != 3 || zero != 0 {
		t.Errorf("got %d and %d", absent, zero)
	}
	if got, _ := (Numbers{}).MarshalJSON(); string(got) != "{}" {
		t.Errorf("got %s", got)
	}
}

func TestAnyOfPrefersTheBranchThatDeclaresTheKeys(t *testing.T) {
	var v Expression
	if err := v.UnmarshalJSON([]byte(`{"of":1,"times":2}`)); err != nil {
		t.Fatal(err)
	}
	if _, ok := v.Value.(*ExpressionProduct); !ok {
		t.Errorf("got %T", v.Value)
	}
}

// These would outlast the test's deadline if branches were tried again at each level, or items compared in pairs.
func TestHardPayloadsEnd(t *testing.T) {
	const depth = codec.MaxDepth - 1
	if _, err := roundTrip["expression"]([]byte(strings.Repeat(`{"of":`, depth) + "1" + strings.Repeat("}", depth))); err != nil {
		t.Error(err)
	}
	_, err := roundTrip["expression"]([]byte(strings.Repeat(`{"of":`, depth) + "true" + strings.Repeat("}", depth)))
	wantRefusal(t, "deep expression", err, "", "anyOf")

	wide := []byte(strings.Repeat(`{"children":[`, depth/2))
	for i := range 100_000 {
		wide = append(strconv.AppendInt(append(wide, `{"n":`...), int64(i), 10), "},"...)
	}
	if _, err := roundTrip["tree"](append(wide, "{}"+strings.Repeat("]}", depth/2)...)); err != nil {
		t.Error(err)
	}
}

func TestEqualComparesJSONValues(t *testing.T) {
	order := func(at time.Time, extra string) Order {
		return Order{
			OrderID: "0b0e7c52-6f1d-4a3e-9c55-2d8a41f7b690", Status: OrderStatusPaid, PlacedAt: at, Lines: []Line{{SKU: "ABC-0001", Quantity: 1}},
			AdditionalProperties: map[string]json.RawMessage{"x": json.RawMessage(extra)},
		}
	}
	now := time.Now()
	elsewhere := now.In(time.FixedZone("", 3600))
	for name, c := range map[string]struct{ got, want bool }{
		"another spelling":  {order(now, `{"a":1,"b":2}`).Equal(order(elsewhere, `{"b": 2.0, "a": 1}`)), true},
		"another time":      {order(now, "1").Equal(order(now.Add(1), "1")), false},
		"another extra key": {order(now, "1").Equal(order(now, "2")), false},
		"absent and zero":   {States{}.Equal(States{Tags: event.Some[[]string](nil)}), false},
		"a filled tag":      {Vehicle{Value: &Car{}}.Equal(Vehicle{Value: &Car{Kind: "Car"}}), true},
		"invalid and alike": {Line{SKU: "a"}.Equal(Line{SKU: "a"}), true},
		"invalid and not":   {Line{SKU: "a"}.Equal(Line{SKU: "b"}), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v", name, c.got)
		}
	}
}
