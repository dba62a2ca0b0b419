package foreign_test

import (
	"math/big"
	"testing"
	"time"

	avroshop "github.com/evgen-dev/evgen/golden/cases/avro"
)

func TestAvroValuesCanBeCompared(t *testing.T) {
	audit := func(change func(*avroshop.ShopAudit)) avroshop.ShopAudit {
		earlier := avroshop.ShopAudit{ID: "a-1", Value: avroshop.ShopAuditValue{Long: new(int64(1000))}}
		v := avroshop.ShopAudit{ID: "a-2", Value: earlier.Value, At: new(noon), Amount: big.NewRat(5, 2), History: []avroshop.ShopAudit{earlier}}
		change(&v)
		return v
	}
	original := audit(func(*avroshop.ShopAudit) {})
	var decoded avroshop.ShopAudit
	codec := avroshop.MessageAudited.Payload
	check(codec.Decode(must(codec.Append(nil, &original)), &decoded))
	elsewhere := audit(func(v *avroshop.ShopAudit) { *v.At = noon.In(time.FixedZone("", 3600)) })
	if !original.Equal(decoded) || !original.Equal(elsewhere) {
		t.Error("a value differs from itself after a round trip, or in another zone")
	}
	for name, change := range map[string]func(*avroshop.ShopAudit){
		"time":    func(v *avroshop.ShopAudit) { *v.At = noon.Add(time.Second) },
		"null":    func(v *avroshop.ShopAudit) { v.At = nil },
		"decimal": func(v *avroshop.ShopAudit) { v.Amount = big.NewRat(7, 2) },
		"branch":  func(v *avroshop.ShopAudit) { v.Value = avroshop.ShopAuditValue{Line: &avroOrder.Lines[0]} },
		"item":    func(v *avroshop.ShopAudit) { v.History[0].ID = "other" },
		"length":  func(v *avroshop.ShopAudit) { v.History = nil },
	} {
		if changed := audit(change); original.Equal(changed) || changed.Equal(original) {
			t.Errorf("another %s is equal", name)
		}
	}
}
