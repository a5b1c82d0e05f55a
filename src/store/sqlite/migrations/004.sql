-- Whether the sender has been told that this message waits.
ALTER TABLE inbox ADD COLUMN is_wait_reported INTEGER NOT NULL DEFAULT 0;

-- Whether something else has been said since the question, so that a bare "yes" no longer answers it.
ALTER TABLE questions ADD COLUMN needs_command INTEGER NOT NULL DEFAULT 0;

-- People whom an owner has shut out, whichever allowlist or open group would let them in.
CREATE TABLE removed_people (
    bot TEXT NOT NULL,
    id  TEXT NOT NULL,
    PRIMARY KEY (bot, id)
) STRICT, WITHOUT ROWID;

-- Groups that a platform lists

-- Set in a group's row that has no thread: 1 while the platform lists the group, and 0 once it no longer does.
ALTER TABLE chats ADD COLUMN is_listed INTEGER;

-- The people whom the bot may mention

-- Those who were mentioned in a session's user messages.
CREATE TABLE session_mentions (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    bot     TEXT NOT NULL,
    mention TEXT NOT NULL, -- Mention
    UNIQUE (session, bot, mention)
) STRICT;

-- Those of them whom a job's prompt names.
CREATE TABLE job_mentions (
    job     TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    bot     TEXT NOT NULL,
    mention TEXT NOT NULL, -- Mention
    PRIMARY KEY (job, bot, mention)
) STRICT, WITHOUT ROWID;

-- Calls that are billed in yuan. `cost` and `dollars` hold those that are billed in dollars, as all earlier ones were.
ALTER TABLE usage ADD COLUMN cost_yuan REAL NOT NULL DEFAULT 0;
ALTER TABLE session_usage ADD COLUMN cost_yuan REAL NOT NULL DEFAULT 0;
ALTER TABLE budget_usage ADD COLUMN yuan REAL NOT NULL DEFAULT 0;

-- The providers under which private work has spoken in a chat. It outlasts that work's records, as the chat does.
CREATE TABLE private_work (
    bot       TEXT NOT NULL,
    chat      TEXT NOT NULL,
    providers TEXT NOT NULL, -- ProviderSet
    PRIMARY KEY (bot, chat, providers)
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO private_work
SELECT bot, chat, providers FROM chat_context WHERE json_valid(providers) AND providers ->> 'is_private';
