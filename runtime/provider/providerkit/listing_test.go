package providerkit_test

import (
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func list(end error, items ...int64) iter.Seq2[int64, error] {
	return providerkit.Sequence(func(yield func(int64) bool) error {
		for _, item := range items {
			if !yield(item) {
				break
			}
		}
		return end
	})
}

func TestMerge(t *testing.T) {
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		lists []iter.Seq2[int64, error]
		want  []int64
		err   error
	}{
		"by time":         {[]iter.Seq2[int64, error]{list(nil, 2, 3, 9), list(nil), list(nil, 1, 4)}, []int64{1, 2, 3, 4, 9}, nil},
		"up to a failure": {[]iter.Seq2[int64, error]{list(nil, 1, 5), list(broken, 2)}, []int64{1, 2}, broken},
	} {
		var got []int64
		var failure error
		for item, err := range providerkit.Merge(c.lists, func(n int64) int64 { return n }) {
			failure = err
			if err == nil {
				got = append(got, item)
			}
		}
		if !slices.Equal(got, c.want) || !errors.Is(failure, c.err) {
			t.Errorf("%s: got %v and %v", name, got, failure)
		}
	}
}

func TestASequenceYieldsNoErrorAfterABreak(t *testing.T) {
	calls := 0
	list(errors.New("late"), 1, 2)(func(int64, error) bool {
		calls++
		return false
	})
	if calls != 1 {
		t.Errorf("a caller that stopped at the first item was called %d times", calls)
	}
}
