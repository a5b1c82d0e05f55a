-- A link to the dashboard, which becomes a browser's sign-in when it is used.
CREATE TABLE sign_ins (
    -- What lists show, and what a sign-in is revoked by.
    id         TEXT PRIMARY KEY,
    -- The SHA-256, in hex, of the link's secret and then of the cookie's.
    digest     TEXT NOT NULL UNIQUE,
    person     TEXT NOT NULL,
    -- The browser and its system, in a few words. A link has none.
    browser    TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX traces_by_time ON traces (received_at, id);
