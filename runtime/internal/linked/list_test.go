package linked

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type item struct{ Links[item] }

func TestAListBehavesAsASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list List[item, *item]
		var model []*item
		items := make([]item, 6)
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(items)-1)).Draw(t, "items") {
			it := &items[i]
			switch at := slices.Index(model, it); {
			case at >= 0:
				list.Remove(it)
				model = slices.Delete(model, at, at+1)
			case rapid.Bool().Draw(t, "front"):
				list.PushFront(it)
				model = slices.Insert(model, 0, it)
			default:
				list.PushBack(it)
				model = append(model, it)
			}

			var backwards []*item
			for it := list.Back(); it != nil; it = it.Previous() {
				backwards = append(backwards, it)
			}
			slices.Reverse(backwards)
			if !slices.Equal(list.All(), model) || !slices.Equal(backwards, model) || list.Len() != len(model) {
				t.Fatalf("the list has %v, from its end %v, and a length of %d; want %v", list.All(), backwards, list.Len(), model)
			}
		}
	})
}
