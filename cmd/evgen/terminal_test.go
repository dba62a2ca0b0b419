package main

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"pgregory.net/rapid"
)

func TestJSONLinesKeepTheirValueAndHoldNoControls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune(`a\"é`), unicode.Cc, unicode.Cf, unicode.Zl, unicode.Co)).Draw(t, "text")
		var out strings.Builder
		var back string
		if err := printJSON(&out, text); err != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != text {
			t.Fatalf("%q came back as %q: %v", text, back, err)
		}
		if line := strings.TrimSuffix(out.String(), "\n"); strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("printed %q", line)
		}
	})
}

func TestProgress(t *testing.T) {
	for inPlace, want := range map[bool]string{
		false: "replayed 2 of 4 letters\nreplayed 4 of 4 letters\n",
		true:  "replayed 1 of 4 letters\rreplayed 2 of 4 letters\rreplayed 3 of 4 letters\rreplayed 4 of 4 letters\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := progress{out: &out, verb: "replayed", noun: "letter", total: 4, last: time.Now(), inPlace: inPlace}
			for range p.total {
				time.Sleep(time.Second)
				p.step()
			}
			if p.print("\n"); out.String() != want {
				t.Errorf("got %q, want %q", &out, want)
			}
		})
	}
}
