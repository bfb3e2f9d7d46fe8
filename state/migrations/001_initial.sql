-- Times are Unix milliseconds, 0 for "not yet"; runs.elapsed is nanoseconds. Flags are 0 or 1.
-- The type of the seq columns is replaced by each database's own spelling of a key that counts up.

CREATE TABLE runs (
    seq           SERIAL_KEY,
    id            TEXT NOT NULL UNIQUE,
    workflow      TEXT NOT NULL,
    name          TEXT NOT NULL,
    snapshot      TEXT NOT NULL,
    status        TEXT NOT NULL,
    error         TEXT NOT NULL,
    trigger_kind  TEXT NOT NULL,
    trigger_time  TEXT NOT NULL,
    trigger_file  TEXT NOT NULL,
    firing        TEXT NOT NULL,
    slot          BIGINT NOT NULL,
    managed       INTEGER NOT NULL,
    serial        INTEGER NOT NULL,
    queue         TEXT NOT NULL,
    batch         TEXT NOT NULL,
    batch_row     BIGINT NOT NULL,
    row_hash      TEXT NOT NULL,
    owner         TEXT NOT NULL,
    epoch         BIGINT NOT NULL,
    cancel        INTEGER NOT NULL DEFAULT 0,
    created       BIGINT NOT NULL,
    started       BIGINT NOT NULL,
    finished      BIGINT NOT NULL,
    elapsed       BIGINT NOT NULL DEFAULT 0,
    input_tokens  BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    usd           DOUBLE PRECISION,
    host          TEXT NOT NULL DEFAULT '',
    files_on      TEXT NOT NULL DEFAULT '',
    files_in      TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_history ON runs (seq) WHERE batch = '';
CREATE INDEX runs_by_workflow ON runs (workflow, seq) WHERE batch = '';
CREATE INDEX runs_by_outcome ON runs (workflow, status, seq) WHERE batch = '';
CREATE INDEX runs_open ON runs (status, workflow, seq) WHERE finished = 0;
CREATE INDEX runs_by_slot ON runs (workflow, slot) WHERE slot <> 0;
CREATE UNIQUE INDEX runs_by_firing ON runs (workflow, firing) WHERE firing <> '';
CREATE UNIQUE INDEX runs_by_row ON runs (batch, batch_row) WHERE batch <> '';

CREATE TABLE snapshots (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE journal (
    run_id   TEXT NOT NULL,
    key      TEXT NOT NULL,
    retired  BIGINT NOT NULL,
    position BIGINT NOT NULL,
    kind     TEXT NOT NULL,
    once     INTEGER NOT NULL,
    started  BIGINT NOT NULL,
    ended    BIGINT NOT NULL,
    data     TEXT NOT NULL,
    PRIMARY KEY (run_id, key, retired)
);

CREATE TABLE spending (
    run_id        TEXT NOT NULL,
    epoch         BIGINT NOT NULL,
    position      BIGINT NOT NULL,
    workflow      TEXT NOT NULL,
    batch         TEXT NOT NULL,
    at            BIGINT NOT NULL,
    model         TEXT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    usd           DOUBLE PRECISION,
    PRIMARY KEY (run_id, epoch, position)
);
CREATE INDEX spending_by_workflow ON spending (workflow, at);
CREATE INDEX spending_by_batch ON spending (batch) WHERE batch <> '';

CREATE TABLE previous (
    workflow TEXT NOT NULL,
    step     TEXT NOT NULL,
    data     TEXT NOT NULL,
    PRIMARY KEY (workflow, step)
);

CREATE TABLE seen (
    workflow TEXT NOT NULL,
    step     TEXT NOT NULL,
    key      TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    PRIMARY KEY (workflow, step, key)
);

CREATE TABLE outbox (
    seq        SERIAL_KEY,
    id         TEXT NOT NULL UNIQUE,
    run_id     TEXT NOT NULL,
    step       TEXT NOT NULL,
    lane       TEXT NOT NULL,
    label      TEXT NOT NULL,
    body       TEXT NOT NULL,
    status     TEXT NOT NULL,
    error      TEXT NOT NULL DEFAULT '',
    excused    INTEGER NOT NULL DEFAULT 0,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    attempts   INTEGER NOT NULL DEFAULT 0,
    owner      TEXT NOT NULL DEFAULT '',
    created    BIGINT NOT NULL,
    next_try   BIGINT NOT NULL DEFAULT 0,
    held_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX outbox_by_run ON outbox (run_id);
CREATE INDEX outbox_pending ON outbox (lane, seq) WHERE status = 'pending';

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    run_id     TEXT NOT NULL,
    workflow   TEXT NOT NULL,
    step       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    rule       TEXT NOT NULL,
    reason     TEXT NOT NULL,
    allow      TEXT NOT NULL,
    status     TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    created    BIGINT NOT NULL,
    expires    BIGINT NOT NULL
);
CREATE INDEX approvals_by_run ON approvals (run_id);
CREATE INDEX approvals_pending ON approvals (expires) WHERE status = 'pending';

CREATE TABLE cursors (
    workflow TEXT NOT NULL,
    schedule TEXT NOT NULL,
    source   TEXT NOT NULL,
    since    BIGINT NOT NULL,
    reached  BIGINT NOT NULL,
    PRIMARY KEY (workflow, schedule)
);

CREATE TABLE files (
    workflow TEXT NOT NULL,
    host     TEXT NOT NULL,
    key      TEXT NOT NULL,
    path     TEXT NOT NULL,
    version  TEXT NOT NULL,
    absences BIGINT NOT NULL,
    PRIMARY KEY (workflow, host, key)
);

CREATE TABLE notes (
    topic TEXT NOT NULL,
    name  TEXT NOT NULL,
    body  TEXT NOT NULL,
    PRIMARY KEY (topic, name)
);

-- The last two are used only in a cluster, and their times are the database's own.
CREATE TABLE leases (
    owner   TEXT PRIMARY KEY,
    expires BIGINT NOT NULL,
    host    TEXT NOT NULL,
    gateway INTEGER NOT NULL,
    queues  TEXT NOT NULL
);

CREATE TABLE receipts (
    writer TEXT PRIMARY KEY,
    number BIGINT NOT NULL,
    at     BIGINT NOT NULL
);
