CREATE TABLE api_keys (
    name       TEXT COLLATE "C" PRIMARY KEY,
    digest     TEXT COLLATE "C" NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE submissions (
    id              TEXT COLLATE "C" PRIMARY KEY,
    sender          TEXT COLLATE "C" NOT NULL,
    trace           BIGINT NOT NULL REFERENCES traces ON DELETE CASCADE,
    session         TEXT COLLATE "C",
    idempotency_key TEXT COLLATE "C",
    request_digest  TEXT,
    content_digest  TEXT COLLATE "C",
    failure         TEXT
);
CREATE UNIQUE INDEX submissions_by_key ON submissions (sender, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX submissions_by_content ON submissions (content_digest) WHERE content_digest IS NOT NULL;
CREATE INDEX submissions_by_trace ON submissions (trace);
CREATE INDEX submissions_by_session ON submissions (session);
