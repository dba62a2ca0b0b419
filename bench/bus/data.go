package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// keys is the number of different orders, which are sent in turn.
const keys = 1000

// looseOrder is the type that a user of encoding/json would write.
type looseOrder struct {
	OrderID    string      `json:"orderId"`
	CustomerID string      `json:"customerId"`
	Status     string      `json:"status"`
	Currency   string      `json:"currency"`
	Total      float64     `json:"total"`
	PlacedAt   time.Time   `json:"placedAt"`
	Lines      []looseLine `json:"lines"`
}

type looseLine struct {
	SKU       string  `json:"sku"`
	Name      string  `json:"name"`
	Quantity  int64   `json:"quantity"`
	UnitPrice float64 `json:"unitPrice"`
	Gift      bool    `json:"gift,omitempty"`
}

// The same orders in three forms.
var looseOrders, bodies, typedOrders = makeOrders()

func makeOrders() (loose [keys]looseOrder, bodies [keys][]byte, typed [keys]orders.Order) {
	r := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("copper garden hose reel with wall bracket and brass nozzle large folding chair grey wool rug")
	for i := range loose {
		o := &loose[i]
		*o = looseOrder{
			OrderID: fmt.Sprintf("%08x-7d1c-4b6e-9a30-%012x", r.Uint32(), i), CustomerID: fmt.Sprint("customer-", r.IntN(1e6)),
			Status: "placed", Currency: "EUR", Total: float64(r.IntN(1e6)) / 100, PlacedAt: time.UnixMilli(1.8e12 + r.Int64N(1e10)).UTC(),
		}
		for range 15 {
			first := r.IntN(len(words) - 4)
			o.Lines = append(o.Lines, looseLine{
				SKU: fmt.Sprintf("GRD-%04d", r.IntN(1e4)), Name: strings.Join(words[first:first+4], " "),
				Quantity: 1 + r.Int64N(20), UnitPrice: float64(r.IntN(5e4)) / 100, Gift: r.IntN(3) == 0,
			})
		}
		bodies[i] = must.Get(json.Marshal(o))
		must.Do(json.Unmarshal(bodies[i], &typed[i]))
	}
	return loose, bodies, typed
}
