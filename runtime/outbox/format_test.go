package outbox_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func fixture(name string) string { return string(must(os.ReadFile("testdata/v1/" + name + ".sql"))) }

// Users have copied this SQL into their migrations, so a change needs a new version.
func TestSchemaIsVersion1(t *testing.T) {
	for _, d := range []outbox.Dialect{outbox.PostgreSQL, outbox.MySQL, outbox.SQLite} {
		if got := must(outbox.Schema(d)); got != fixture(string(d)) {
			t.Errorf("the schema of %s is now:\n%s", d, got)
		}
	}
}

// rigOn returns a rig for tables that exist, with the default prefix.
func rigOn(t *testing.T, db *sql.DB, d outbox.Dialect) *rig[*sql.Tx] {
	box := must(outbox.Open(t.Context(), db, d))
	r := &rig[*sql.Tx]{T: t, dialect: d, prefix: "evgen_", box: box, driver: outbox.DriverOf(box), broker: memory.New().Broker()}
	r.bus, r.link = r.newBus()
	return r
}

// The fixture has a1 in the outbox, a2 and a3 delayed, and the group g's record of seen1.
func TestRowsOfVersion1(t *testing.T) {
	db := openSQLite(t)
	must(db.Exec(fixture("sqlite") + fixture("rows")))
	r := rigOn(t, db, outbox.SQLite)
	r.write("a", 0)
	if n := r.number(r.driver.Pool(), "SELECT count(DISTINCT key_hash) FROM t_outbox"); n != 1 {
		t.Error("the key now has another hash")
	}
	if !r.cancel("a3") {
		t.Error("the delayed event was not found by its id")
	}
	r.start(r.bus, r.box.Relay())
	r.expect("a1 a0 a2")

	handled := make(chan string, 2)
	r.start(r.bus, changed.Subscribe("g", func(_ context.Context, e changeEvent) error {
		handled <- e.ID
		return nil
	}, r.box.Once(), bus.DeliverNew()))
	r.deliver("seen", 1)
	r.deliver("seen", 2)
	if id := <-handled; id != "seen2" {
		t.Errorf("%s was handled again", id)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	open := func(db *sql.DB, d outbox.Dialect, opts ...outbox.Option) error {
		_, err := outbox.Open(t.Context(), db, d, opts...)
		return err
	}
	newer := openSQLite(t)
	must(newer.Exec(fixture("sqlite") + "INSERT INTO evgen_outbox_version VALUES (2)"))
	for want, err := range map[string]error{
		"outbox.CreateTables":  open(openSQLite(t), outbox.SQLite),
		"says 2":               open(newer, outbox.SQLite, outbox.CreateTables()),
		"unknown dialect":      open(newer, "oracle"),
		"must start with":      open(newer, outbox.SQLite, outbox.Prefix("a; b")),
		"must be positive":     open(newer, outbox.SQLite, outbox.InboxRetention(0)),
		"needs a busy timeout": open(openDB(t, "sqlite", filepath.Join(t.TempDir(), "db")), outbox.SQLite),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// Records were once keyed by the handler's place among its group's. This one is of the second subscription.
func TestInboxRecordOfASecondSubscription(t *testing.T) {
	db := openSQLite(t)
	digest := sha256.Sum256(fmt.Appendf(nil, "%x %x %x %x 1 0", "g", "evgen", "seen1", "thing.changed"))
	must(db.Exec(fixture("sqlite") + fmt.Sprintf("CREATE TABLE evgen_effects (name, n); INSERT INTO evgen_inbox VALUES (X'%x', 32503680000000)", digest[:16])))
	r := rigOn(t, db, outbox.SQLite)
	r.start(r.bus, changed.Subscribe("g", func(context.Context, changeEvent) error { return nil }), changed.Subscribe("g", r.apply, r.box.Once()))
	r.deliver("seen", 1)
	r.deliver("seen", 2)
	r.expectEffects(1)
}
