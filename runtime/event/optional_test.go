package event_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
)

// echo is a database whose every query returns its one argument, after database/sql has converted it.
type echo struct{ driver.Conn }

func (echo) Connect(context.Context) (driver.Conn, error) { return echo{}, nil }
func (echo) Driver() driver.Driver                        { return nil }
func (echo) Close() error                                 { return nil }

func (echo) QueryContext(_ context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	return row{args[0].Value}, nil
}

type row struct{ value driver.Value }

func (row) Columns() []string { return []string{"value"} }
func (row) Close() error      { return nil }

func (r row) Next(into []driver.Value) error {
	into[0] = r.value
	return nil
}

type color string

func TestOptionalValuesGoThroughSQL(t *testing.T) {
	db := sql.OpenDB(echo{})
	defer db.Close()
	noon := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct{ value, column any }{
		{event.Some("a"), "a"},
		{event.Some(""), ""},
		{event.Some(color("red")), "red"},
		{event.Some(int32(7)), int64(7)},
		{event.Some(noon), noon},
		{event.Some(netip.MustParseAddr("::1")), "::1"},
		{event.Optional[string]{}, nil},
		{event.NotNull(1.5), 1.5},
		{event.Null[bool](), nil},
		{event.Some(event.NotNull(color("red"))), "red"},
		{event.Some(event.Null[int]()), nil},
	} {
		var column any
		back := reflect.New(reflect.TypeOf(c.value))
		err := errors.Join(db.QueryRowContext(t.Context(), "", c.value).Scan(&column), db.QueryRowContext(t.Context(), "", c.value).Scan(back.Interface()))
		if err != nil || column != c.column || back.Elem().Interface() != c.value {
			t.Errorf("%#v: stored %#v and read %#v: %v", c.value, column, back.Elem(), err)
		}
	}
	number := event.Some(1)
	if err := number.Scan("seven"); err == nil || number.Set {
		t.Errorf("scanning text into a number gave %#v, %v", number, err)
	}
}

func TestOptionalValuesGoThroughSQLAsJSON(t *testing.T) {
	type line struct{ Count int }
	for text, value := range map[string]driver.Valuer{
		`["a"]`:       event.Some([]string{"a"}),
		`{"a":1}`:     event.NotNull(map[string]int{"a": 1}),
		`{"Count":2}`: event.Some(event.NotNull(line{2})),
	} {
		column, err := value.Value()
		back := reflect.New(reflect.TypeOf(value))
		err = errors.Join(err, back.Interface().(sql.Scanner).Scan(column))
		if err != nil || column != text || !reflect.DeepEqual(back.Elem().Interface(), value) {
			t.Errorf("%#v: stored %#v and read %#v: %v", value, column, back.Elem(), err)
		}
	}
}

// SQLite gives a NUMERIC column as a number, and drivers give a text column as a string.
func TestDecimalsAndRawJSONAreScannedAndPrinted(t *testing.T) {
	var price, count event.Optional[json.Number]
	var raw event.Optional[json.RawMessage]
	err := errors.Join(price.Scan(12.5), count.Scan(int64(9007199254740993)), raw.Scan(`{"a":1}`))
	if got := fmt.Sprintf("%v %v %+v", price, count, raw); err != nil || got != `12.5 9007199254740993 {"a":1}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOptionalValuesPrintAsTheirValues(t *testing.T) {
	order := struct {
		Note, Coupon event.Optional[string]
		Tip          event.Optional[event.Nullable[float64]]
	}{Note: event.Some("ring"), Tip: event.Some(event.Null[float64]())}
	got := fmt.Sprintf("%+v %q %.2f %#v", order, order.Note, event.NotNull(1.5), order.Note)
	if want := `{Note:ring Coupon:<absent> Tip:<null>} "ring" 1.50 event.Optional[string]{V:"ring", Set:true}`; got != want {
		t.Errorf("got %s", got)
	}
	var line strings.Builder
	slog.New(slog.NewJSONHandler(&line, nil)).Info("order", "note", order.Note, "coupon", order.Coupon, "tip", order.Tip, "n", event.NotNull(2))
	if want := `"note":"ring","tip":null,"n":2}`; !strings.Contains(line.String(), want) {
		t.Errorf("got %s", &line)
	}
}
