package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func template(address string) provider.Template {
	return (&provider.Channel{Address: address}).Template()
}

func ExampleTemplate() {
	t := (&provider.Channel{Address: "orders.{region}.{id}"}).Template()
	fmt.Println(t.Filter(".", "*"))
	fmt.Println(t.Fill([]string{"eu", "7"}, ""))
	fmt.Println(t.Fill([]string{"eu", ">"}, ""))
	fmt.Println(t.Match(nil, "orders.us.8"))
	// Output:
	// orders.*.*
	// orders.eu.7 <nil>
	//  parameter id: '>' would change the shape of the address orders.{region}.{id}
	// [us 8] true
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		template, address string
		want              []string
	}{
		{"a/{x}/b", "a/1.5/b", []string{"1.5"}},
		{"a/{x}/b", "a/1/2/b", nil},
		{"a.{x}", "a.", nil},
		{"a.{x}", "a.1.2", nil},
		{"{x}-{y}.log", "eu-west-1.log", []string{"eu", "west-1"}},
		{"{x}.end", "d", nil},
	} {
		if got, ok := template(c.template).Match(nil, c.address); ok != (c.want != nil) || ok && !slices.Equal(got, c.want) {
			t.Errorf("%s at %s = %q, %v", c.template, c.address, got, ok)
		}
	}
}

func TestNarrow(t *testing.T) {
	narrow, err := template("a.{x}.v{y}").Narrow("x", "1", "")
	if err != nil || narrow.String() != "a.1.v{y}" || narrow.Filter(".", "*") != "a.1.*" {
		t.Errorf("got %s, %v", narrow, err)
	}
}

func TestWhatFillAcceptsIsReadBack(t *testing.T) {
	pieces := []string{"", "a", "-", ".", "/", "*", "+", "é", "\n"}
	accepted := 0
	for _, address := range []string{"a.{x}.{y}", "a/{x}/{y}/z", "{x}-{y}", "{x}{y}"} {
		for i, n := 0, len(pieces); i < n*n*n*n; i++ {
			values := []string{pieces[i%n] + pieces[i/n%n], pieces[i/n/n%n] + pieces[i/n/n/n]}
			filled, err := template(address).Fill(values, "")
			if err != nil {
				continue
			}
			accepted++
			if read, ok := template(address).Match(nil, filled); !ok || !slices.Equal(read, values) {
				t.Fatalf("%s with %q reads as %q", address, values, read)
			}
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d accepted", accepted)
	}
}
