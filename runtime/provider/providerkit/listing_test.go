package providerkit_test

import (
	"errors"
	"iter"
	"strconv"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type letterList = iter.Seq2[providerkit.StoredLetter, error]

// list returns letters whose IDs are their times. That of time 7 is damaged, and that of 8 another group's.
func list(end error, times ...int) letterList {
	return providerkit.Sequence(func(yield func(providerkit.StoredLetter) bool) error {
		for _, time := range times {
			l := provider.DeadLetter{ID: strconv.Itoa(time), Group: "g"}
			if time == 8 {
				l.Group = "other"
			}
			data, err := l.MarshalBinary()
			if time == 7 {
				data = nil
			}
			if err != nil || !yield(providerkit.StoredLetter{Data: data, Time: int64(time), Where: "place " + l.ID}) {
				return errors.Join(err, end)
			}
		}
		return end
	})
}

func TestLetters(t *testing.T) {
	for name, c := range map[string]struct {
		lists []letterList
		want  string
	}{
		"by time":         {[]letterList{list(nil, 2, 3, 9), list(nil), list(nil, 1, 4, 8)}, "1 2 3 4 9"},
		"up to a failure": {[]letterList{list(nil, 1, 5), list(errors.New("broken"), 2)}, "1 2 broken"},
		"damage last":     {[]letterList{list(nil, 1, 7, 9)}, "1 9 place 7: not an evgen dead letter"},
	} {
		var got []string
		open := func() ([]letterList, error) { return c.lists, nil }
		for l, err := range providerkit.Letters(provider.DeadLetterQuery{Group: "g"}, open) {
			if err != nil {
				got = append(got, err.Error())
			} else {
				got = append(got, l.ID)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestASequenceYieldsNoErrorAfterABreak(t *testing.T) {
	calls := 0
	list(errors.New("late"), 1, 2)(func(providerkit.StoredLetter, error) bool {
		calls++
		return false
	})
	if calls != 1 {
		t.Errorf("a caller that stopped at the first item was called %d times", calls)
	}
}
