-- The keys of the API server, other than the one in the settings. A revoked key keeps its row, so that its name, and
-- with that its memory, is not given away by accident.
CREATE TABLE api_keys (
    name       TEXT PRIMARY KEY,
    -- The SHA-256 of the secret, in hex.
    digest     TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER
) STRICT;

-- A turn that a program has submitted. The row holds no words: its trace leads to the outcome and to the history.
CREATE TABLE submissions (
    id              TEXT PRIMARY KEY,
    sender          TEXT NOT NULL,
    trace           INTEGER NOT NULL REFERENCES traces ON DELETE CASCADE,
    -- The session that it was submitted to. It may have been deleted since.
    session         TEXT,
    -- A second submission of the sender's with this key is not run. `request_digest` tells whether it is the same one.
    idempotency_key TEXT,
    request_digest  TEXT,
    -- A digest by which its front end finds it again: of a conversation that is sent whole, or of a signed body.
    content_digest  TEXT,
    -- The notice that says why it has no answer.
    failure         TEXT
) STRICT;
CREATE UNIQUE INDEX submissions_by_key ON submissions (sender, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX submissions_by_content ON submissions (content_digest) WHERE content_digest IS NOT NULL;
CREATE INDEX submissions_by_trace ON submissions (trace);
CREATE INDEX submissions_by_session ON submissions (session);
