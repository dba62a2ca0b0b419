package classname_test

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/classname"
)

func TestShort(t *testing.T) {
	for _, c := range []struct{ name, title, want string }{
		{"com.shop.dtos.OrderDto", "", "OrderDto"},
		{"com.shop.dtos.OrderDto", "Order", "Order"},
		{"com.shop.dtos.OrderDto", "An order", "OrderDto"},
		{"java.lang.String", "", "String"},
		{"com.shop.Order.Created", "", "Order.Created"},
		{"com.shop.Page<com.shop.Order>", "", "Page<Order>"},
		{"Shop.Events.OrderCreated", "", "OrderCreated"},
		{"Acme.Shop.Pets.Dog", "", "Dog"},
		{strings.Repeat("Long", 20), "An order", "An order"},
		{"Shop.Order.Created", "Created", ""},
		{"com.shop.order.created", "Created", ""},
		{"com.shop.order.V1", "", ""},
		{"order.Created", "", ""},
		{"Order", "Purchase", ""},
	} {
		if got := classname.Short(c.name, c.title); got != c.want {
			t.Errorf("Short(%q, %q) = %q, want %q", c.name, c.title, got, c.want)
		}
	}
}
