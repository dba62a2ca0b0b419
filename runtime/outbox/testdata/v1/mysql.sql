CREATE TABLE IF NOT EXISTS evgen_outbox (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  key_hash BIGINT NOT NULL,
  stored_at BIGINT NOT NULL,
  shard INTEGER NOT NULL,
  event LONGBLOB NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS evgen_outbox_locks (slot INTEGER NOT NULL PRIMARY KEY) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS evgen_outbox_leases (
  slot INTEGER NOT NULL PRIMARY KEY,
  owner INTEGER NOT NULL,
  expires_at BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS evgen_outbox_refused (
  key_hash BIGINT NOT NULL PRIMARY KEY,
  shard INTEGER NOT NULL,
  outbox_id BIGINT NOT NULL,
  event_id TEXT NOT NULL,
  channel TEXT NOT NULL,
  reason TEXT NOT NULL,
  refused_at BIGINT NOT NULL,
  retry_at BIGINT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

CREATE TABLE IF NOT EXISTS evgen_delayed (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  due_at BIGINT NOT NULL,
  key_hash BIGINT NOT NULL,
  address_hash BIGINT NOT NULL,
  shard INTEGER NOT NULL,
  id_digest BINARY(16) NOT NULL,
  event LONGBLOB NOT NULL,
  UNIQUE (id_digest, address_hash),
  INDEX (due_at, id)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS evgen_inbox (digest BINARY(16) NOT NULL PRIMARY KEY, handled_at BIGINT NOT NULL, INDEX (handled_at)) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS evgen_outbox_version (version INTEGER NOT NULL PRIMARY KEY) ENGINE = InnoDB;

INSERT IGNORE INTO evgen_outbox_version (version) VALUES (1);
