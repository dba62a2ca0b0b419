package scan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomText(r *rand.Rand, n int) []byte {
	const common = "\"\\\n\t !#[]\x7f\xa2\xdc\x80"
	text, rarity := bytes.Repeat([]byte{'a'}, n), 1+r.IntN(200)
	for i := range text {
		if r.IntN(rarity) == 0 {
			text[i] = common[r.IntN(len(common))]
		} else if r.IntN(8*rarity) == 0 {
			text[i] = byte(r.Uint32())
		}
	}
	return text
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 })
}

func TestMark(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := randomText(r, Block*(1+r.IntN(4)))
		for _, mark := range []func(marks, text []byte) bool{Mark, markPortably} {
			marks := make([]byte, len(text)/8)
			if mark(marks, text) != isASCII(text) {
				t.Fatalf("%q: wrong about ASCII", text)
			}
			for i, c := range text {
				if want := c < ' ' || c == '"' || c == '\\'; want != (marks[i/8]>>(i%8)&1 == 1) || want != (Next(text, i) == i) {
					t.Fatalf("%q: wrong about byte %d", text, i)
				}
			}
		}
	}
}

// Texts lie at every distance from the end of a page, among bytes that must not count, and go to buffers of every capacity.
func TestQuote(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	pages := string(randomText(r, 1<<16))
	for range 40_000 {
		if r.IntN(500) == 0 {
			pages = string(randomText(r, 1<<16))
		}
		end := 4096*(1+r.IntN(15)) + r.IntN(96) - 48
		text := pages[end-r.IntN(1<<r.IntN(10)) : end]
		buffer := bytes.Repeat([]byte{'x'}, 2*len(text)+200)
		room := 1 + r.IntN(2*len(text)+100)
		got, want := buffer[:1:room], []byte("x")
		var gotMixed, wantMixed bool
		Quote(&got, text, &gotMixed)
		quotePortably(&want, text, &wantMixed)
		if !bytes.Equal(got, want) || !json.Valid(got[1:]) || gotMixed != wantMixed || gotMixed == isASCII([]byte(text)) {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
		if len(bytes.Trim(buffer[room:], "x")) > 0 {
			t.Fatalf("%q: written past the capacity", text)
		}
	}
}
