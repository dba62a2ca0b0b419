package codec

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// written encodes into a buffer with the spare capacity that the quick ways need.
func written(encode func(*Encoder)) ([]byte, error) {
	e := newEncoder(make([]byte, 0, 256))
	encode(e)
	return e.finish()
}

func checkText(t *testing.T, s string) {
	t.Helper()
	out, err := written(func(e *Encoder) { e.Text(s) })
	if !utf8.ValidString(s) {
		if err == nil && !strings.Contains(string(out), `\ud`) || Unmarshal([]byte(`"`+s+`"`), func(d *Decoder) { d.Text() }) == nil {
			t.Fatalf("%q is accepted", s)
		}
		return
	}
	var back string
	if err != nil || json.Unmarshal(out, &back) != nil || back != s {
		t.Fatalf("%q is written as %s, %v", s, out, err)
	}
	theirs, _ := json.Marshal(s)
	for _, text := range [][]byte{out, theirs, append(theirs, "                                 "...)} {
		if err := Unmarshal(text, func(d *Decoder) { back = d.Text() }); err != nil || back != s {
			t.Fatalf("%s is read as %q, %v", text, back, err)
		}
	}
	if n := utf8.RuneCountInString(s); !MaxLength(s, n) || !MinLength(s, n) || MaxLength(s, n-1) || MinLength(s, n+1) {
		t.Fatalf("%q does not have length %d", s, n)
	}
}

// Each odd piece is tried at each place of each length, since strings are scanned a block at a time.
func TestTextAtEveryOffset(t *testing.T) {
	for _, piece := range []string{"", `"`, `\`, "\n", "\x00", "\x1f", " !#[]\x7f", "é", "€", "😀", "<", "\xff", "\xc3", "\xe2\x82", "\xc0\x80", "\x80", "\xf4\x90\x80\x80", "\xe0\x9f\x80", "\xed\xa0\x80"} {
		for length := range 72 {
			for at := range length + 1 {
				checkText(t, strings.Repeat("a", at)+piece+strings.Repeat("b", length-at))
			}
			checkText(t, strings.Repeat("ж\t", length)+piece+strings.Repeat("語", length*3))
		}
		for _, edge := range []int{longRun, 256, 512, chunkSize, 3 * chunkSize} {
			for at := edge - 9; at < edge+9; at++ {
				checkText(t, strings.Repeat("a", at)+piece)
				checkText(t, "\t"+strings.Repeat("a", at)+piece+strings.Repeat("b", 300))
				checkText(t, strings.Repeat("a", at)+"é"+strings.Repeat("b", 70)+piece+strings.Repeat("c", 70))
			}
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a \"né\"\n😀 \\ and text that is longer than any one block of bytes")
	f.Fuzz(checkText)
}

func TestKeyOfEachLengthIsWrittenWhole(t *testing.T) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for length := range len(letters) {
		key := `,"` + letters[:length] + `":`
		out, err := written(func(e *Encoder) {
			e.TextField(key, "a")
			e.IntField(key, -1)
			e.FloatField(key, 0.5)
			e.BoolField(key, false)
		})
		if want := key + `"a"` + key + "-1" + key + "0.5" + key + "false"; err != nil || string(out) != want {
			t.Errorf("got %s, %v; want %s", out, err, want)
		}
	}
}

func TestEscapes(t *testing.T) {
	for text, want := range map[string]string{
		`"\ud83d\uDE00\/\u00e9"`: "😀/é", `"\ud83d\u0041"`: "\xed\xa0\xbdA", `"\ude00\ud83d"`: "\xed\xb8\x80\xed\xa0\xbd",
	} {
		var got string
		if err := Unmarshal([]byte(text), func(d *Decoder) { got = d.Text() }); got != want {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	if err := Validate(func(e *Encoder) { e.Text("\xed\xa0\xbd\xed\xb8\x80") }); err == nil {
		t.Error("two halves that would read back as one character are accepted")
	}
}

// shortestOf returns the number that f is written as.
func shortestOf(f float64) *big.Rat {
	n, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64))
	return n
}

func checkNumber(t *testing.T, text string) {
	t.Helper()
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !json.Valid([]byte(text)) {
		return
	}
	want, wantErr := strconv.ParseFloat(text, 64)
	for _, data := range []string{text, text + ","} {
		// The comma, which the quick ways look for, is then passed.
		read := func(value func(*Decoder)) error {
			return Unmarshal([]byte(data), func(d *Decoder) { value(d); d.pos = min(d.pos+len(data)-len(text), len(data)) })
		}
		var got float64
		err := read(func(d *Decoder) { got = d.Float() })
		if changed := wantErr == nil && exact.IsInt() && exact.Cmp(shortestOf(want)) != 0; changed != (ruleOf(err) == rulePrecision) {
			t.Fatalf("%s is read as %v, %v", text, got, err)
		} else if !changed && (err == nil) != (wantErr == nil) || err == nil && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s is read as %v, %v", text, got, err)
		}
		var n int64
		err = read(func(d *Decoder) { n = d.Int(64) })
		if (err == nil) != (exact.IsInt() && exact.Num().IsInt64()) || err == nil && n != exact.Num().Int64() {
			t.Fatalf("%s is read as the integer %d, %v", text, n, err)
		}
		if out, _ := written(func(e *Encoder) { e.Int(n) }); string(out) != strconv.FormatInt(n, 10) {
			t.Fatalf("%d is written as %s", n, out)
		}
	}
	if parseDecimal(text).overflowsFloat() != (wantErr != nil) {
		t.Fatalf("%s: wrong about overflow", text)
	}
	if wantErr == nil {
		out, _ := written(func(e *Encoder) { e.Float(want) })
		if theirs, _ := json.Marshal(want); strings.Replace(string(out), "e-0", "e-", 1) != string(theirs) {
			t.Fatalf("%s is written as %s", theirs, out)
		}
	}
	for _, limit := range []string{"0.01", "2.5", "1e2", "1e-2", "3", "0.00000007", "9999999999", "0.1234567890123456789012"} {
		other, _ := new(big.Rat).SetString(limit)
		after := state{data: []byte(":" + text), writing: true}
		if after.Compare(limit) != exact.Cmp(other) || after.MultipleOf(limit) != new(big.Rat).Quo(exact, other).IsInt() {
			t.Fatalf("%s against %s", text, limit)
		}
	}
}

func TestNumbers(t *testing.T) {
	for text := range strings.FieldsSeq(`0 -0 0.0 1.0 100e-2 19.99 9007199254740993 9007199254740992.5 9223372036854775807 9223372036854775808
		-9223372036854775808 -9223372036854775809 18446744073709551616 1e19 1e21 1e-7 1.7976931348623158e308 1.7976931348623159e308 5e-324
		1e-400 0.2469135780246913578024 0.000001 0.30000000000000004 123456789.123456 4503599627370497.5 0.5 0.25 1024 99999999 100000000
		0.01 3 1e-2 7e-8 7E+1 -7 9999999999 9999999997 70000000000`) {
		checkNumber(t, text)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		checkNumber(t, fmt.Sprintf("%.*f", r.IntN(9), r.NormFloat64()*math.Pow10(r.IntN(12)-3)))
		checkNumber(t, fmt.Sprint(int64(r.Uint64())>>r.IntN(64)))
		checkNumber(t, fmt.Sprintf("%d.%0*d", r.Uint64()>>r.IntN(64), r.IntN(12), r.Uint64()>>(20+r.IntN(44))))
		checkNumber(t, strconv.FormatFloat(math.Ldexp(r.Float64(), r.IntN(100)-30), 'f', -1, 64))
		checkNumber(t, strconv.FormatFloat(math.Ldexp(float64(1+r.IntN(4096)), r.IntN(100)-50), 'f', -1, 64))
	}
}

func TestMalformedNumbersAreRefused(t *testing.T) {
	for text := range strings.FieldsSeq(`01 -01 00 012345678 - -- --1 +1 1. -1. .5 -.5 1..2 1.2.3 01.5 -00.5 1.23456789. 1234567. 1a 12345678a 1.5a 1e`) {
		for _, read := range []func(*Decoder){func(d *Decoder) { d.Int(64) }, func(d *Decoder) { d.Float() }} {
			err := Unmarshal([]byte("["+text+"]"), func(d *Decoder) {
				for n := 0; d.item(n); n++ {
					read(d)
				}
			})
			if err == nil {
				t.Errorf("%s is accepted", text)
			}
		}
	}
}

func TestIntegerMustFitItsSize(t *testing.T) {
	for _, size := range []int{8, 16, 32} {
		limit := int64(1) << (size - 1)
		for n, fits := range map[int64]bool{limit - 1: true, limit: false, -limit: true, -limit - 1: false} {
			var got int64
			err := Unmarshal(fmt.Appendf(nil, "%d ", n), func(d *Decoder) { got = d.Int(size) })
			if (err == nil) != fits || fits && got != n {
				t.Errorf("%d in %d bits: got %d, %v", n, size, got, err)
			}
		}
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("-123456789.0123456789e-2")
	f.Fuzz(func(t *testing.T, text string) {
		if i := strings.IndexAny(text, "eE"); i < 0 || len(text)-i < 6 { // math/big would expand a longer exponent
			checkNumber(t, text)
		}
	})
}

func TestNumberThatRoundsOntoAnExclusiveLimit(t *testing.T) {
	for text, want := range map[string]bool{"99.999999999999999999": true, "100": false, "100.000000000000000001": false} {
		var f float64
		err := Unmarshal([]byte(text), func(d *Decoder) {
			f = d.Float()
			d.Assert(f < 100 || Inside(d, &f, "100", -1), "exclusiveMaximum", "100")
		})
		if (err == nil) != want || want && f >= 100 {
			t.Errorf("%s: got %v, %v", text, f, err)
		}
	}
}
