package main

import "time"

// These are the types that users of encoding/json, sonic and goccy would write. They
// favour those libraries: no pointers for optional keys, and one flat struct for a union.

type order struct {
	OrderID    string    `json:"orderId"`
	CustomerID string    `json:"customerId"`
	Status     string    `json:"status"`
	Currency   string    `json:"currency"`
	Total      float64   `json:"total"`
	PlacedAt   time.Time `json:"placedAt"`
	Note       string    `json:"note,omitempty"`
	Lines      []line    `json:"lines"`
}

type line struct {
	SKU       string  `json:"sku"`
	Name      string  `json:"name"`
	Quantity  int64   `json:"quantity"`
	UnitPrice float64 `json:"unitPrice"`
	Gift      bool    `json:"gift,omitempty"`
}

type ticket struct {
	ID                string    `json:"id"`
	Number            int64     `json:"number"`
	State             string    `json:"state"`
	Title             string    `json:"title"`
	Reporter          string    `json:"reporter"`
	OpenedAt          time.Time `json:"openedAt"`
	Priority          int64     `json:"priority"`
	Public            bool      `json:"public"`
	SatisfactionScore float64   `json:"satisfactionScore,omitempty"`
	Locale            string    `json:"locale,omitempty"`
	Body              string    `json:"body"`
}

type push struct {
	Ref     string   `json:"ref"`
	Commits []commit `json:"commits"`
}

type commit struct {
	ID     string `json:"id"`
	Author struct {
		Name    string `json:"name"`
		Account struct {
			ID    int64 `json:"id"`
			Admin bool  `json:"admin"`
		} `json:"account"`
	} `json:"author"`
	Changes []change `json:"changes"`
	Labels  []string `json:"labels,omitempty"`
}

type change struct {
	Path  string `json:"path"`
	Lines struct {
		Added   int64 `json:"added"`
		Removed int64 `json:"removed"`
	} `json:"lines"`
}

type session struct {
	User    string   `json:"user"`
	Actions []action `json:"actions"`
}

type action struct {
	Kind   string  `json:"kind"`
	X      int64   `json:"x,omitempty"`
	Y      int64   `json:"y,omitempty"`
	Target string  `json:"target,omitempty"`
	Path   string  `json:"path,omitempty"`
	Millis int64   `json:"millis,omitempty"`
	SKU    string  `json:"sku,omitempty"`
	Amount float64 `json:"amount,omitempty"`
}

type track struct {
	Device int64   `json:"device"`
	Points []point `json:"points"`
}

type point struct {
	T       int64     `json:"t"`
	Lat     float64   `json:"lat"`
	Lon     float64   `json:"lon"`
	Speed   float64   `json:"speed"`
	Samples []float64 `json:"samples"`
}

type thread struct {
	Topic string `json:"topic"`
	Posts []post `json:"posts"`
}

type post struct {
	From string `json:"from"`
	Text string `json:"text"`
}
