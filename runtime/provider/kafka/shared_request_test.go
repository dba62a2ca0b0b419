package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareTheNextRequestAndNeverOneThatHasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		b := sharedRequest[int, int]{request: func(keys []int) (map[int]int, error) {
			sizes = append(sizes, len(keys))
			time.Sleep(maxRoundWait / 2)
			return map[int]int{0: len(sizes)}, nil
		}}
		var callers sync.WaitGroup
		call := func(key, wantRequest int) {
			callers.Go(func() {
				if answers, err := b.get(t.Context(), 0, key); err != nil || answers[0] != wantRequest {
					t.Errorf("caller %d got %v and %v, want the answer to request %d", key, answers, err, wantRequest)
				}
			})
		}
		call(0, 1)
		synctest.Wait()
		for key := range 100 {
			call(key, 2)
		}
		callers.Wait()
		if !slices.Equal(sizes, []int{1, 100}) {
			t.Errorf("the requests had %v keys", sizes)
		}
	})
}

func TestARequestThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := sharedRequest[string, bool]{request: func(keys []string) (map[string]bool, error) {
			if keys[0] == "frozen" {
				<-t.Context().Done()
			}
			return nil, nil
		}}
		get := func(key string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := b.get(ctx, key)
			return err
		}
		if err := get("frozen"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v from the request that hangs", err)
		}
		if err := get("other"); err != nil {
			t.Errorf("got %v from the next", err)
		}
	})
}
