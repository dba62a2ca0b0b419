package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/bench/codec/payloads"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// keywordShapes are the worst that a common keyword can do: each is a list in which every item needs it.
var keywordShapes = []shape{
	keywordShape("uniqueItems", payloads.MessageUniqueItems.Payload, newTags),
	keywordShape("multipleOf", payloads.MessageMultipleOf.Payload, newCharge),
	keywordShape("uri", payloads.MessageURI.Payload, newLink),
	keywordShape("map", payloads.MessageMap.Payload, newLabels),
	keywordShape("untagged", payloads.MessageUntagged.Payload, newAccount),
}

func keywordShape[Item, T any](message string, ours codec.Codec[T], item func(*rand.Rand) Item) shape {
	return newShape[[]Item](message, ours,
		func() (*jsonschema.Schema, error) {
			return compile(document, `{"$ref": "document.json#/components/messages/`+message+`/payload"}`)
		},
		func(r *rand.Rand, n int) []byte {
			return must.Get(json.Marshal(list(n, func() Item { return item(r) })))
		})
}

func newTags(r *rand.Rand) []string {
	var tags []string
	for _, i := range r.Perm(len(english))[:4] {
		tags = append(tags, fmt.Sprint(english[i], "-", i))
	}
	return tags
}

type charge struct {
	ID     int64   `json:"id"`
	Amount float64 `json:"amount"`
}

func newCharge(r *rand.Rand) charge { return charge{ID: r.Int64N(1e6), Amount: price(r)} }

func newLink(r *rand.Rand) string {
	return fmt.Sprint("https://api.example.com/v1/orders/", uuid(r), "?page=", r.IntN(9))
}

func newLabels(r *rand.Rand) map[string]string {
	labels := map[string]string{}
	for _, key := range newTags(r) {
		labels[key] = words(r, english, 1)
	}
	return labels
}

type account struct {
	IBAN string `json:"iban,omitempty"`
	Card string `json:"card,omitempty"`
	Name string `json:"name"`
}

func newAccount(r *rand.Rand) account {
	if r.IntN(2) == 0 {
		return account{IBAN: fmt.Sprintf("DE%020d", r.Int64()), Name: words(r, english, 2)}
	}
	return account{Card: fmt.Sprintf("%016d", r.Int64N(1e16)), Name: words(r, english, 2)}
}
