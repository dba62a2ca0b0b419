package dispatch_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/dispatch"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// message returns one whose schema accepts the payloads that hold needed.
func message(info model.MessageInfo, needed string) model.Message {
	decode := func(data []byte, _ *model.None) error {
		if !bytes.Contains(data, []byte(needed)) {
			return errors.New("invalid")
		}
		return nil
	}
	return &model.MessageOf[model.None, model.None]{Spec: info, Payload: codec.Codec[model.None]{Decode: decode}}
}

func reasonOf(err error) provider.Reason {
	if rejection := failure.RejectionOf(err); rejection != nil {
		return rejection.Reason
	}
	return ""
}

func TestByEnvelope(t *testing.T) {
	first := message(model.MessageInfo{Name: "order.created", Entity: "order", Action: "created", Version: 1}, "")
	second := message(model.MessageInfo{Name: "order.created", Entity: "order", Action: "created", Version: 2}, "")
	paid := message(model.MessageInfo{Name: "order.paid", Entity: "order", Action: "paid"}, "")
	all := []model.Message{first, paid, second}
	for name, c := range map[string]struct {
		claim    event.Envelope
		want     []model.Message
		unlisted bool
	}{
		"no claim":                   {want: all},
		"a type":                     {claim: event.Envelope{Type: "order.created"}, want: []model.Message{first, second}},
		"a version":                  {claim: event.Envelope{Type: "order.created", Version: 2}, want: []model.Message{second}},
		"an entity and an action":    {claim: event.Envelope{EntityType: "order", Action: "paid"}, want: []model.Message{paid}},
		"a version, with none known": {claim: event.Envelope{Type: "order.paid", Version: 7}, want: []model.Message{paid}},
		"an unknown version":         {claim: event.Envelope{Type: "order.created", Version: 3}},
		"an unknown type":            {claim: event.Envelope{Type: "order.lost"}, unlisted: true},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := dispatch.ByEnvelope(&c.claim, all, func(model.Message) bool { return false })
			if len(got) != len(c.want) || (c.want == nil) != (reasonOf(err) == provider.ReasonUnknown) || dispatch.IsUnlisted(err) != c.unlisted {
				t.Fatalf("got %s, %v", dispatch.Names(got), err)
			}
			for i, m := range got {
				if m != c.want[i] {
					t.Errorf("candidate %d is version %d of %s", i, m.Info().Version, m.Name())
				}
			}
		})
	}
	if all[1] != paid {
		t.Error("the list of candidates was changed")
	}
}

func TestByContent(t *testing.T) {
	tagged := func(name string) model.Message {
		kind := model.Constant{At: model.Location{In: model.InPayload, Path: []string{"kind"}}, Value: name}
		return message(model.MessageInfo{Name: name, Constants: []model.Constant{kind}}, `"amount"`)
	}
	byTag := []model.Message{tagged("debit"), tagged("credit")}
	bySchema := []model.Message{
		message(model.MessageInfo{Name: "short", Keys: []string{"id"}}, `"id"`),
		message(model.MessageInfo{Name: "long", Keys: []string{"id", "note"}}, `"id"`),
		message(model.MessageInfo{Name: "other", Keys: []string{"sku"}}, `"sku"`),
	}
	for _, c := range []struct {
		payload    string
		candidates []model.Message
		want       string
		reason     provider.Reason
		unlisted   bool
	}{
		{payload: `{"kind":"credit","amount":1}`, candidates: byTag, want: "credit"},
		{payload: `{"kind":"debit"}`, candidates: byTag, want: "debit"}, // a broken debit is no credit
		{payload: `{"kind":"refund"}`, candidates: byTag, reason: provider.ReasonUnknown, unlisted: true},
		{payload: `{"sku":1}`, candidates: bySchema, want: "other"},
		{payload: `{"id":1,"note":""}`, candidates: bySchema, want: "long"},
		{payload: `{"id":1}`, candidates: bySchema, reason: provider.ReasonAmbiguous},
		{payload: `{}`, candidates: bySchema, reason: provider.ReasonUnknown},
		{payload: `{`, candidates: bySchema, reason: provider.ReasonMalformed},
	} {
		m, err := dispatch.ByContent(dispatch.Content{Payload: []byte(c.payload)}, c.candidates)
		got := ""
		if m != nil {
			got = m.Name()
		}
		if got != c.want || reasonOf(err) != c.reason || dispatch.IsUnlisted(err) != c.unlisted {
			t.Errorf("%s: got %q, %v", c.payload, got, err)
		}
	}
}
