package dedup

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheSameEventIsARepeat(t *testing.T) {
	w := New()
	w.Add(w.Fingerprint("1", "shop", "orders"))
	w.Add(w.Fingerprint("", "shop", "orders"))
	if !w.Has(w.Fingerprint("1", "shop", "orders")) {
		t.Error("an event was forgotten at once")
	}
	for _, other := range [][3]string{{"2", "shop", "orders"}, {"1", "till", "orders"}, {"1", "shop", "audit"}, {"1s", "hop", "orders"}, {"", "shop", "orders"}} {
		if w.Has(w.Fingerprint(other[0], other[1], other[2])) {
			t.Errorf("%q is taken for a repeat", other)
		}
	}
}

func TestAnEventIsRememberedForOneToTwoPeriods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := New()
		time.Sleep(period - time.Second)
		f := w.Fingerprint("1", "shop", "orders")
		w.Add(f)
		added := time.Now()
		for w.Has(f) && time.Since(added) <= 2*period {
			time.Sleep(time.Second)
		}
		if kept := time.Since(added); kept < period || kept > 2*period {
			t.Errorf("it was remembered for %v", kept)
		}
	})
}

func TestTheWindowHoldsAtMostTwoGenerations(t *testing.T) {
	w := New()
	for i := range 3 * generation {
		f := w.Fingerprint(strconv.Itoa(i), "", "")
		if !w.Has(f) {
			w.Add(f)
		}
	}
	if size := len(w.recent) + len(w.older); size < generation || size > 2*generation {
		t.Errorf("it holds %d events", size)
	}
}
