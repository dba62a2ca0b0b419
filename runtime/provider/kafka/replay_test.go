package kafka

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func TestHundredsOfCallsAtOnceShareTheLookAtTheirTopic(t *testing.T) {
	const letters = 300
	r := fakeCluster(t, kafkatest.Options{})
	var looks atomic.Int64
	r.fake.Fake().ControlKey(kmsg.DescribeConfigs.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		looks.Add(1)
		return nil, nil, false
	})
	s := r.group(r.channel("", 1))
	var calls sync.WaitGroup
	check := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}
	consumer := r.dial()
	for i := range letters {
		calls.Go(func() { check(consumer.PutDeadLetter(r.ctx, s.Channel, letter(s, fmt.Sprintf("%03x", i), nil))) })
	}
	calls.Wait()

	operator := r.dial()
	listed := 0
	for l, err := range operator.DeadLetters(r.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{s.Channel}}) {
		r.must(err)
		listed++
		calls.Go(func() { check(operator.DeleteDeadLetter(r.ctx, s.Channel, l)) })
	}
	calls.Wait()
	left, err := r.letters(r.dial(), s.Channel)
	r.must(err)
	if listed != letters || len(left) > 0 || looks.Load() > 4 {
		t.Errorf("listed %d letters and left %d, with %d requests for settings", listed, len(left), looks.Load())
	}
}

func TestABatchOfReplaysKeepsItsOrderAroundALetterOverTheLimit(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	s := r.group(r.channel("", 1))
	in := r.subscribe(c, s)
	sizes := []int{1, 5 << 20, 2}
	var batch []*provider.DeadLetter
	for i, size := range sizes {
		batch = append(batch, letter(s, fmt.Sprint(i), make([]byte, size)))
	}
	r.must(errors.Join(c.ReplayBatch(r.ctx, s.Channel, batch)...))
	var got []int
	for _, d := range in.take(len(sizes)) {
		got = append(got, len(d.Message().Body))
	}
	if !slices.Equal(got, sizes) {
		t.Errorf("got bodies of %v bytes, want %v", got, sizes)
	}
}
