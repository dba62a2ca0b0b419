CREATE TABLE IF NOT EXISTS evgen_outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key_hash BIGINT NOT NULL,
  stored_at BIGINT NOT NULL,
  shard INTEGER NOT NULL,
  event BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS evgen_outbox_leases (
  slot INTEGER NOT NULL PRIMARY KEY,
  owner INTEGER NOT NULL,
  expires_at BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS evgen_outbox_refused (
  key_hash BIGINT NOT NULL PRIMARY KEY,
  shard INTEGER NOT NULL,
  outbox_id BIGINT NOT NULL,
  event_id TEXT NOT NULL,
  channel TEXT NOT NULL,
  reason TEXT NOT NULL,
  refused_at BIGINT NOT NULL,
  retry_at BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS evgen_delayed (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  due_at BIGINT NOT NULL,
  key_hash BIGINT NOT NULL,
  address_hash BIGINT NOT NULL,
  shard INTEGER NOT NULL,
  id_digest BLOB NOT NULL,
  event BLOB NOT NULL,
  UNIQUE (id_digest, address_hash)
);

CREATE INDEX IF NOT EXISTS evgen_delayed_due ON evgen_delayed (due_at, id);

CREATE TABLE IF NOT EXISTS evgen_inbox (digest BLOB NOT NULL PRIMARY KEY, handled_at BIGINT NOT NULL) WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS evgen_inbox_handled ON evgen_inbox (handled_at);

CREATE TABLE IF NOT EXISTS evgen_outbox_version (version INTEGER NOT NULL PRIMARY KEY);

INSERT INTO evgen_outbox_version (version) VALUES (1) ON CONFLICT DO NOTHING;
