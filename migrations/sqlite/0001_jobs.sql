-- Times are milliseconds since 1970. A `BLOB` holds checksums, and bytes or the name of their file.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE jobs (
    id              TEXT PRIMARY KEY,          -- a version 7 UUID, so newer jobs sort last
    owner           TEXT NOT NULL,             -- the name of an API key
    model           TEXT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'queued',
    done            BIGINT NOT NULL DEFAULT 0, -- the unbroken prefix of records
    best            BIGINT,                    -- the series shown by default
    error           TEXT,
    created_at      BIGINT NOT NULL,
    started_at      BIGINT,
    finished_at     BIGINT,
    turn            BIGINT NOT NULL,           -- the job with the earliest turn is served next
    worked_ms       BIGINT NOT NULL DEFAULT 0,
    crashes         BIGINT NOT NULL DEFAULT 0, -- since it last recorded anything
    crashes_alone   BIGINT NOT NULL DEFAULT 0,
    untidy          BIGINT NOT NULL DEFAULT 0, -- 1 if it may have files that were never recorded
    memory_bytes    BIGINT NOT NULL,
    promised_bytes  BIGINT NOT NULL,
    stored_bytes    BIGINT NOT NULL,
    idempotency_key TEXT,
    fingerprint     TEXT,
    format          BIGINT NOT NULL,           -- the version of `description` and of the blobs
    description     TEXT NOT NULL
);
CREATE UNIQUE INDEX jobs_by_key ON jobs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE UNIQUE INDEX jobs_by_turn ON jobs (turn, id) WHERE finished_at IS NULL;
CREATE INDEX jobs_by_owner ON jobs (owner, id);
CREATE INDEX jobs_by_state ON jobs (owner, state, id, model);
CREATE INDEX jobs_by_model ON jobs (owner, model, id);
CREATE INDEX jobs_untidy ON jobs (id) WHERE untidy = 1;
CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE finished_at IS NOT NULL;

-- The stages and parts that can run now. A row is deleted as its result is recorded.
CREATE TABLE tasks (
    job         TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    attempt     BIGINT NOT NULL DEFAULT 0,
    worker      TEXT,
    lease_until BIGINT,
    checkpoint  BLOB,
    PRIMARY KEY (job, number)
);
CREATE INDEX tasks_held ON tasks (worker) WHERE worker IS NOT NULL;

CREATE TABLE parts (
    job          TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    first_record BIGINT NOT NULL,
    end_record   BIGINT NOT NULL,
    records      BLOB NOT NULL,
    tally        BLOB NOT NULL,
    PRIMARY KEY (job, end_record)
);

-- A job's input, plan, summaries and plots.
CREATE TABLE documents (
    job     TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name    TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (job, name)
);
