package provider_test

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestAddressThatIsAFilter(t *testing.T) {
	const no = "no match"
	for _, c := range []struct{ template, address, want string }{
		{"a/+/{id}", "a/x/7", "7"},
		{"a/+/{id}", "a/x/y/7", no},
		{"a/{id}/#", "a/7/x/y", "7"},
		{"a/{id}/#", "a/7", "7"},
		{"a/{id}/#", "b/7/x", no},
		{"a.*", "a.x", ""},
		{"a.*", "a", no},
		{"a.>", "a.x.y", ""},
		{"#", "a/b.c", ""},
		{"a+b/c", "axb/c", no},
	} {
		values, ok := (&provider.Channel{Address: c.template}).Template().Match(nil, c.address)
		if got := strings.Join(values, ","); ok != (c.want != no) || ok && got != c.want {
			t.Errorf("%s at %s: got %q and %t, want %q", c.template, c.address, got, ok, c.want)
		}
	}
}
