package system

import (
	"fmt"
	"slices"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func patternsAt(address string, flat bool) []pattern {
	channel := &wire.Channel{Spec: provider.Channel{Address: address, Flat: flat}}
	return patternsOf(&Endpoint{Channel: channel}, address, false)
}

func TestTheIndexFindsEveryPatternThatIntersects(t *testing.T) {
	levels := []string{"a", "b", "{p}", "a{p}", "+", "#"}
	addresses := slices.Clone(levels)
	for _, first := range levels {
		for _, second := range levels {
			addresses = append(addresses, first+"."+second, first+"/"+second, "a."+first+"."+second, first+"."+second+"/b")
		}
	}
	var all [][]pattern
	index := patternIndex{}
	for _, address := range addresses {
		for _, flat := range []bool{false, true} {
			index.add(len(all), patternsAt(address, flat))
			all = append(all, patternsAt(address, flat))
		}
	}
	for i, sent := range all {
		found := index.find(sent)
		for j, received := range all {
			if address, meet := commonAddress(sent, received, &Endpoint{Channel: &wire.Channel{}}); meet && !slices.Contains(found, j) {
				t.Fatalf("%s does not find %s, though both have %s", addresses[i/2], addresses[j/2], address)
			}
		}
	}
}

func TestTheIndexLeavesOutOtherAddresses(t *testing.T) {
	for _, format := range []string{"shop.t%d", "shop.t%d.{p}", "{p}.t%d.{q}", "{p}/t%d/{q}", "t%d.>"} {
		index := patternIndex{}
		for i := range 100 {
			index.add(i, patternsAt(fmt.Sprintf(format, i), false))
		}
		if found := index.find(patternsAt(fmt.Sprintf(format, 7), false)); !slices.Equal(found, []int{7}) {
			t.Errorf("%s: found %v", format, found)
		}
	}
}
