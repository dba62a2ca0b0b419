package providerkit_test

import (
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func TestTimesWithinAPeriodShareTheirNextBeat(t *testing.T) {
	const period = time.Minute
	beat := providerkit.NextBeat(time.Now(), period)
	for _, after := range []time.Duration{0, time.Nanosecond, period / 2, period - time.Nanosecond} {
		if got := providerkit.NextBeat(beat.Add(after), period).Sub(beat); got != period {
			t.Errorf("%v after a beat, the next comes %v after it", after, got)
		}
	}
}
