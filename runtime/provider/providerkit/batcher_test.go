package providerkit_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func TestABatchThatFailsIsSentAgainInOrder(t *testing.T) {
	failure := errors.New("lost")
	var sent []int
	var b *providerkit.Batcher[int]
	b = providerkit.NewBatcher(func(batch []int) error {
		if len(batch) == 2 {
			b.Add(3)
			return failure
		}
		sent = append(sent, batch...)
		return nil
	})
	b.Add(1)
	b.Add(2)
	if err := b.Run(t.Context(), 0); !errors.Is(err, failure) {
		t.Fatalf("Run returned %v", err)
	}
	if err := errors.Join(b.Flush(), b.Flush()); err != nil || !slices.Equal(sent, []int{1, 2, 3}) {
		t.Errorf("sent %v: %v", sent, err)
	}
}
