package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Each function makes a payload that grows with n.

var (
	english = strings.Fields("steel blue kettle with lid and spare filter for the small kitchen table lamp oak shelf")
	foreign = strings.Fields(`привет спасибо заказ доставка 你好世界 ありがとう 配送状況 größer café ¿cuándo? 😀 "quoted" C:\temp ok the`)
)

func words(r *rand.Rand, from []string, n int) string {
	picked := make([]string, n)
	for i := range picked {
		picked[i] = from[r.IntN(len(from))]
	}
	return strings.Join(picked, " ")
}

func uuid(r *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-9%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
}

func moment(r *rand.Rand) time.Time {
	return time.UnixMilli(1_800_000_000_000 + r.Int64N(1e10)).UTC()
}

func price(r *rand.Rand) float64 { return float64(1+r.IntN(50000)) / 100 }

func sku(r *rand.Rand) string { return fmt.Sprintf("KT%c-%04d", 'A'+r.IntN(26), r.IntN(10000)) }

func list[T any](n int, item func() T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item()
	}
	return items
}

func newOrder(r *rand.Rand, n int) order {
	return order{
		OrderID: uuid(r), CustomerID: fmt.Sprint("customer-", r.IntN(1e6)), Status: "placed", Currency: "EUR", Total: price(r), PlacedAt: moment(r),
		Lines: list(n, func() line {
			return line{SKU: sku(r), Name: words(r, english, 2+r.IntN(4)), Quantity: 1 + r.Int64N(20), UnitPrice: price(r), Gift: r.IntN(3) == 0}
		}),
	}
}

func newTicket(r *rand.Rand, n int) ticket {
	return ticket{
		ID: uuid(r), Number: 1 + r.Int64N(1e6), State: "waiting", Title: words(r, english, 4), Reporter: "ada.byron@example.com", OpenedAt: moment(r),
		Priority: r.Int64N(6), Public: true, SatisfactionScore: 0.85, Locale: "en-GB", Body: words(r, english, n),
	}
}

func newPush(r *rand.Rand, n int) push {
	return push{Ref: "refs/heads/main", Commits: list(n, func() (c commit) {
		c.ID = fmt.Sprintf("%012x", r.Int64N(1<<48))
		c.Author.Name = words(r, english, 2)
		c.Author.Account.ID = 1 + r.Int64N(1e7)
		c.Labels = list(r.IntN(3), func() string { return words(r, english, 1) })
		c.Changes = list(1+r.IntN(3), func() (c change) {
			c.Path = "src/" + words(r, english, 1) + ".go"
			c.Lines.Added = r.Int64N(300)
			c.Lines.Removed = r.Int64N(40)
			return c
		})
		return c
	})}
}

func newSession(r *rand.Rand, n int) session {
	return session{User: fmt.Sprint("user-", r.IntN(1e6)), Actions: list(n, func() action {
		switch r.IntN(3) {
		case 0:
			return action{Kind: "click", X: 1 + r.Int64N(1920), Y: 1 + r.Int64N(1080), Target: words(r, english, 2)}
		case 1:
			return action{Kind: "view", Path: "/shop/" + words(r, english, 1), Millis: 1 + r.Int64N(60000)}
		}
		return action{Kind: "purchase", SKU: sku(r), Amount: price(r)}
	})}
}

func newTrack(r *rand.Rand, n int) track {
	return track{Device: r.Int64(), Points: list(n, func() point {
		return point{
			T: moment(r).UnixMilli(), Lat: r.Float64()*180 - 90, Lon: r.Float64()*360 - 180, Speed: price(r),
			Samples: list(4+r.IntN(5), func() float64 { return float64(r.IntN(2e5)-1e5) / 1000 }),
		}
	})}
}

func newThread(r *rand.Rand, n int) thread {
	return thread{Topic: words(r, foreign, 2), Posts: list(n, func() post {
		return post{From: words(r, foreign, 1), Text: words(r, foreign, 3+r.IntN(8)) + "\n" + words(r, foreign, 1+r.IntN(8))}
	})}
}
