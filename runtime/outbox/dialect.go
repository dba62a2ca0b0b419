package outbox

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	PostgreSQL Dialect = "postgres"
	MySQL      Dialect = "mysql" // and MariaDB
	SQLite     Dialect = "sqlite"
)

// dialect is the SQL that differs between databases.
//
// Statements name their tables with the default prefix, and have ? for each argument.
// They may use {now}, {owned}, {free}, {large}, {guard}, {insert new} and {unless present}: see newStatements.
type dialect struct {
	schema []string
	// now is the database's clock in Unix milliseconds. Instances' own clocks may differ.
	now string
	// guard is the number 0. On MySQL it can make its statement fail: see writeWithMarker.
	guard string
	// insertNew and unlessPresent surround an INSERT that skips rows which exist.
	insertNew, unlessPresent string
	// lockDatabase begins a transaction that may read before it writes.
	lockDatabase string
	// lockSchema keeps instances that start together from creating the same tables.
	lockSchema string
	// lockDue reads and locks the delayed events that are due, but for those that are being cancelled.
	lockDue string
	// deleteFrom deletes by id from the table %[1]s, and %[2]s is the list.
	deleteFrom  string
	deleteInbox string
}

var dialects = map[Dialect]*dialect{
	PostgreSQL: {
		schema:        postgresSchema,
		guard:         "0",
		now:           "(date_part('epoch', statement_timestamp()) * 1000)::bigint",
		insertNew:     "INSERT",
		unlessPresent: "ON CONFLICT DO NOTHING",
		lockSchema:    "SELECT pg_advisory_xact_lock(1702258533, 1)",
		lockDue:       "SELECT id, key_hash, shard, event" + fromDue + "FOR UPDATE SKIP LOCKED",
		deleteInbox: `DELETE FROM evgen_inbox WHERE digest = ANY (ARRAY(
			SELECT digest FROM evgen_inbox WHERE handled_at < {now} - ? ORDER BY handled_at LIMIT 1000 FOR UPDATE SKIP LOCKED))`,
	},
	MySQL: {
		schema:    mysqlSchema,
		guard:     noGuard,
		now:       "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
		insertNew: "INSERT IGNORE",
		// It locks through the index that Cancel uses. Through another, the two would deadlock.
		lockDue: `SELECT d.id, d.key_hash, d.shard, d.event FROM (SELECT id_digest, address_hash` + fromDue + `) due
			STRAIGHT_JOIN evgen_delayed d FORCE INDEX (id_digest) ON d.id_digest = due.id_digest AND d.address_hash = due.address_hash
			WHERE d.due_at <= {now} ORDER BY d.due_at, d.id FOR UPDATE SKIP LOCKED`,
		// The join looks each id up. For an IN with most of a table's ids, MySQL scans it, and waits for the rows of open transactions.
		deleteFrom: `DELETE t FROM JSON_TABLE('[%[2]s]', '$[*]' COLUMNS (id BIGINT PATH '$')) ids
			STRAIGHT_JOIN %[1]s t FORCE INDEX (PRIMARY) ON t.id = ids.id`,
		deleteInbox: "DELETE FROM evgen_inbox WHERE handled_at < {now} - ? ORDER BY handled_at LIMIT 1000",
	},
	SQLite: {
		schema:        sqliteSchema,
		guard:         "0",
		now:           "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
		insertNew:     "INSERT",
		unlessPresent: "ON CONFLICT DO NOTHING",
		// A transaction that has read cannot wait for the write lock, so it takes that first.
		lockDatabase: "DELETE FROM evgen_outbox_version WHERE 0",
		lockDue:      "SELECT id, key_hash, shard, event" + fromDue,
		deleteFrom:   "DELETE FROM %[1]s WHERE id IN (%[2]s)",
		deleteInbox: `DELETE FROM evgen_inbox WHERE digest IN (
			SELECT digest FROM evgen_inbox WHERE handled_at < {now} - ? ORDER BY handled_at LIMIT 1000)`,
	},
}

// statements turns the package's SQL into one database's, and remembers the result.
type statements struct {
	kind     Dialect
	dialect  *dialect
	replacer *strings.Replacer
	known    sync.Map
}

const (
	// ownedShard is true for a row in a shard of the relay that the argument names.
	ownedShard = "((1 << shard) & (SELECT coalesce(sum(1 << slot), 0) FROM evgen_outbox_leases WHERE slot < 16 AND owner = ?)) <> 0"
	// freeKey is true for a row o whose key is not held up by a refused event.
	freeKey = "(SELECT 1 FROM evgen_outbox_refused r WHERE r.key_hash = o.key_hash) IS NULL"
)

func newStatements(kind Dialect, prefix string) *statements {
	d := dialects[kind]
	return &statements{kind: kind, dialect: d, replacer: strings.NewReplacer(
		"evgen_", prefix,
		"{now}", d.now,
		"{guard}", d.guard,
		"{owned}", strings.ReplaceAll(ownedShard, "evgen_", prefix),
		"{free}", strings.ReplaceAll(freeKey, "evgen_", prefix),
		"{large}", fmt.Sprint("1702258534, ", hash(prefix)%math.MaxInt32),
		"{insert new}", d.insertNew,
		"{unless present}", d.unlessPresent,
	)}
}

// sql returns a statement as the database takes it. The statements that it is given must be few.
func (s *statements) sql(statement string) string {
	if text, ok := s.known.Load(statement); ok {
		return text.(string)
	}
	text := s.expand(statement)
	s.known.Store(statement, text)
	return text
}

// expand is sql for a statement that is not worth remembering.
func (s *statements) expand(statement string) string {
	text := s.replacer.Replace(statement)
	if s.kind != PostgreSQL {
		return text
	}
	var numbered strings.Builder
	for i, part := range strings.Split(text, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(part)
	}
	return numbered.String()
}

// joinNumbers returns numbers with commas between them.
func joinNumbers(numbers []int64) string {
	var text []byte
	for i, n := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, n, 10)
	}
	return string(text)
}

// postgresArray returns numbers as the text of an array, which every driver can pass.
func postgresArray(numbers []int64) string { return "{" + joinNumbers(numbers) + "}" }

// repeatRow returns the VALUES of n rows.
func repeatRow(row string, n int) string { return strings.Repeat(row+", ", n-1) + row }
