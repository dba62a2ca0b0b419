package sample

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/runtime/event"
)

func TestTagSelectsTheGoType(t *testing.T) {
	for payload, want := range map[string]string{
		`{"kind":"Car"}`: "*sample.Car", `{"kind":"Taxi"}`: "*sample.Taxi", `{"kind":"Vehicle"}`: "*sample.VehicleBase", `{"kind":"Boat"}`: "*sample.VehicleBase",
	} {
		var v Vehicle
		err := json.Unmarshal([]byte(payload), &v)
		if got := fmt.Sprintf("%T", v.Value); got != want {
			t.Errorf("%s: got %s, %v", payload, got, err)
		}
	}
}

func TestEncodingFillsTheTag(t *testing.T) {
	credit := &Credit{}
	for _, c := range []struct {
		value json.Marshaler
		want  string
	}{
		{Entry{Value: credit}, `{"kind":"refund"}`},
		{Entry{Value: &Credit{Kind: "voucher"}}, `{"kind":"voucher"}`},
		{Entry{Value: &Debit{}}, `{"kind":"fare"}`},
		{Entry{Value: &Memo{Text: "a"}}, `{"text":"a","kind":"Memo"}`},
		{Vehicle{Value: &Taxi{}}, `{"kind":"Taxi"}`},
		{Car{}, `{"kind":"Car"}`},
		{Command{Value: &Open{}}, `{"op":1,"door":""}`},
		{Command{Value: &Close{}}, `{"op":2,"force":false}`},
		{Command{Value: &Pause{}}, `{"op":3,"seconds":0}`},
		{Outcome{Value: &OutcomeDone{}}, `{"ok":true}`},
		{Outcome{Value: &OutcomeFailed{}}, `{"ok":false}`},
		{Frame{Value: &Hello{}}, `{"op":10}`},
		{Frame{Value: &Dispatch{}}, `{"op":0}`},
		{Hello{}, `{"op":10}`},
	} {
		if got, err := c.value.MarshalJSON(); string(got) != c.want {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
	if credit.Kind != "" {
		t.Error("encoding changed the caller's value")
	}
}

func TestEncodingRefusesAContradictingTag(t *testing.T) {
	for _, value := range []interface{ Validate() error }{
		Entry{Value: &Credit{Kind: "fare"}},
		Entry{Value: &Debit{Kind: event.Some("refund")}},
		Vehicle{Value: &Car{Kind: "Taxi"}},
		Vehicle{Value: &Car{Kind: "SECRET"}},
		Vehicle{Value: &VehicleBase{Kind: "Car"}},
	} {
		wantRefusal(t, fmt.Sprint(value), value.Validate(), "/kind", "discriminator")
	}
}

func TestValueWithNoTagComesBackWithNone(t *testing.T) {
	const payload = `{"route":"A"}`
	if out, err := roundTrip["entry"]([]byte(payload)); string(out) != payload {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestEncodingRefusesAContradictingNumberOrBoolean(t *testing.T) {
	wantRefusal(t, "Open as Close", Command{Value: &Open{Op: 2}}.Validate(), "/op", "discriminator")
	wantRefusal(t, "Close as Open", Command{Value: &Close{Op: event.Some[uint8](1)}}.Validate(), "/op", "discriminator")
	wantRefusal(t, "the base as Hello", Frame{Value: &FrameBase{Op: 10}}.Validate(), "/op", "discriminator")
	wantRefusal(t, "Failed as Done", Outcome{Value: &OutcomeFailed{OK: true}}.Validate(), "/ok", "const")
}

func TestDecodedZeroIsNotFilled(t *testing.T) {
	for _, payload := range []string{`{"op":0,"door":"a"}`, `{"op":0,"force":true}`, `{"force":true}`, `{"op":null,"seconds":1}`} {
		var v Command
		if err := json.Unmarshal([]byte(payload), &v); err != nil {
			t.Fatal(err)
		}
		if out, err := v.MarshalJSON(); string(out) != payload {
			t.Errorf("%s came back as %s, %v", payload, out, err)
		}
	}
}
