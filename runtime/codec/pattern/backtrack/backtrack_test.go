package backtrack_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
)

func Example() {
	p := backtrack.MustCompile(`^(?!00)\d{4}$`)
	fmt.Println(p.Match("1200"), p.Match("0012"))
	// Output: true false
}

func TestGivesUp(t *testing.T) {
	ok, err := backtrack.MustCompile(`^(?=a)(a|aa|a?)+\1b$`).Try(strings.Repeat("a", 200) + "!b")
	if ok || !errors.Is(err, backtrack.ErrGaveUp) {
		t.Errorf("got %t, %v", ok, err)
	}
}

func TestLongText(t *testing.T) {
	ok, err := backtrack.MustCompile(`^(?:(?!--).)*$`).Try(strings.Repeat("ab-", 30_000))
	if !ok || err != nil {
		t.Errorf("got %t, %v", ok, err)
	}
}
