-- The tables of ../sqlite/0001_jobs.sql, which explains them.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE jobs (
    id              TEXT COLLATE "C" PRIMARY KEY,
    owner           TEXT NOT NULL,
    model           TEXT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'queued',
    done            BIGINT NOT NULL DEFAULT 0,
    best            BIGINT,
    error           TEXT,
    created_at      BIGINT NOT NULL,
    started_at      BIGINT,
    finished_at     BIGINT,
    turn            BIGINT NOT NULL,
    worked_ms       BIGINT NOT NULL DEFAULT 0,
    crashes         BIGINT NOT NULL DEFAULT 0,
    crashes_alone   BIGINT NOT NULL DEFAULT 0,
    untidy          BIGINT NOT NULL DEFAULT 0,
    memory_bytes    BIGINT NOT NULL,
    promised_bytes  BIGINT NOT NULL,
    stored_bytes    BIGINT NOT NULL,
    idempotency_key TEXT,
    fingerprint     TEXT,
    format          BIGINT NOT NULL,
    description     TEXT NOT NULL
);
CREATE UNIQUE INDEX jobs_by_key ON jobs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE UNIQUE INDEX jobs_by_turn ON jobs (turn, id) WHERE finished_at IS NULL;
CREATE INDEX jobs_by_owner ON jobs (owner, id);
CREATE INDEX jobs_by_state ON jobs (owner, state, id, model);
CREATE INDEX jobs_by_model ON jobs (owner, model, id);
CREATE INDEX jobs_untidy ON jobs (id) WHERE untidy = 1;
CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE tasks (
    job         TEXT COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    attempt     BIGINT NOT NULL DEFAULT 0,
    worker      TEXT,
    lease_until BIGINT,
    checkpoint  BYTEA,
    PRIMARY KEY (job, number)
);
CREATE INDEX tasks_held ON tasks (worker) WHERE worker IS NOT NULL;

CREATE TABLE parts (
    job          TEXT COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
    first_record BIGINT NOT NULL,
    end_record   BIGINT NOT NULL,
    records      BYTEA NOT NULL,
    tally        BYTEA NOT NULL,
    PRIMARY KEY (job, end_record)
);

CREATE TABLE documents (
    job     TEXT COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name    TEXT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (job, name)
);
