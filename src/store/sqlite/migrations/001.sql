-- Times are milliseconds since 1970. A thread of '' is the chat itself. Columns that name a Rust type hold it as JSON.

-- The messages that were accepted, so that one delivered again is dropped.
CREATE TABLE seen (
    platform TEXT NOT NULL,
    account  TEXT NOT NULL,
    chat     TEXT NOT NULL,
    message  TEXT NOT NULL,
    at       INTEGER NOT NULL,
    PRIMARY KEY (platform, account, chat, message)
) STRICT, WITHOUT ROWID;

-- What adapters keep for a bot account. The core's own notes have the account ''.
CREATE TABLE notes (
    platform TEXT NOT NULL,
    account  TEXT NOT NULL,
    key      TEXT NOT NULL,
    value    TEXT NOT NULL,
    PRIMARY KEY (platform, account, key)
) STRICT, WITHOUT ROWID;

-- The chats and threads in which somebody who is let in has spoken to the bot.
CREATE TABLE places (
    platform     TEXT NOT NULL,
    chat         TEXT NOT NULL,
    thread       TEXT NOT NULL,
    kind         TEXT NOT NULL, -- ChatKind
    name         TEXT,
    person       TEXT,          -- in a direct chat
    handle       TEXT,
    last_message TEXT,
    active_at    INTEGER NOT NULL,
    PRIMARY KEY (platform, chat, thread)
) STRICT, WITHOUT ROWID;

CREATE TABLE people (
    platform TEXT NOT NULL,
    id       TEXT NOT NULL,
    name     TEXT,
    aliases  TEXT NOT NULL, -- Vec<UserId>
    language TEXT,          -- Language
    timezone TEXT,
    PRIMARY KEY (platform, id)
) STRICT, WITHOUT ROWID;

-- Strangers who were given a pairing code, and people who were let in by one.
CREATE TABLE applicants (
    platform  TEXT NOT NULL,
    id        TEXT NOT NULL,
    applicant TEXT NOT NULL, -- Applicant
    asked_at  INTEGER NOT NULL,
    PRIMARY KEY (platform, id)
) STRICT;

CREATE TABLE paired (
    platform  TEXT NOT NULL,
    id        TEXT NOT NULL,
    name      TEXT,
    role      TEXT NOT NULL, -- Role
    paired_at INTEGER NOT NULL,
    PRIMARY KEY (platform, id)
) STRICT, WITHOUT ROWID;

-- The Python release's records that have been taken over, as they were then.
CREATE TABLE taken_over (
    kind        TEXT NOT NULL, -- Taken
    id          TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT, WITHOUT ROWID;

-- Work that is not finished. Ids are never used twice, so that a reader can ask for what is new.
CREATE TABLE inbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    server      TEXT NOT NULL, -- '' for the gateway, else the chat of the terminal that owns the row
    lane        TEXT NOT NULL,
    work        TEXT NOT NULL, -- Work
    received_at INTEGER NOT NULL,
    attempts    INTEGER NOT NULL DEFAULT 0,
    -- Whether the turn that is running may take it in between two steps.
    steers      INTEGER NOT NULL DEFAULT 0,
    -- Set when a turn takes the row: the session, and the message that asks its question.
    session     TEXT,
    question    INTEGER
) STRICT;
CREATE INDEX inbox_by_lane ON inbox (lane, id);
CREATE INDEX inbox_that_wants ON inbox (server) WHERE work ->> 'wanted' IS NOT NULL;

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    key        TEXT NOT NULL,
    platform   TEXT NOT NULL,
    is_current INTEGER NOT NULL,
    role       TEXT NOT NULL, -- Role
    scope      TEXT NOT NULL, -- Scope::name, or '' for a job that has none
    title      TEXT COLLATE NOCASE,
    -- Set by /undo and /retry, and passed on to the next question as its `follows_undo`.
    is_undone  INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    active_at  INTEGER NOT NULL,
    resumed_at INTEGER,
    -- The last row of `overheard` that the session was told, and whether any came from a member.
    heard_up_to   INTEGER NOT NULL,
    heard_members INTEGER NOT NULL DEFAULT 0,
    preferences TEXT NOT NULL DEFAULT '{}', -- Preferences
    -- Last, so that the other columns are read without it.
    prompt     TEXT NOT NULL -- Prompt
) STRICT;
CREATE INDEX sessions_by_key ON sessions (key, is_current);
CREATE INDEX sessions_by_scope ON sessions (scope, active_at);

CREATE TABLE messages (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind    TEXT NOT NULL, -- Kind
    -- The person who asked, or the tool that answered.
    name    TEXT,
    at      INTEGER NOT NULL,
    -- A withdrawn message is kept, but no longer sent to the model.
    is_active INTEGER NOT NULL DEFAULT 1,
    -- Only for a question: whether /undo or /retry came just before it, how far its session had overheard until then,
    -- and the words that were asked, without what was added for the model.
    follows_undo INTEGER NOT NULL DEFAULT 0,
    heard_before INTEGER,
    words        TEXT,
    message      TEXT NOT NULL -- Message
) STRICT;
CREATE INDEX messages_by_session ON messages (session, is_active, id);

-- Which of a session's messages the model is sent. The latest row holds.
CREATE TABLE compactions (
    session    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- The last message that it tells of, or that there was when it was made.
    made_at    INTEGER NOT NULL,
    compaction TEXT NOT NULL, -- Compaction
    PRIMARY KEY (session, made_at)
) STRICT;

-- The words of the messages, by their ids. `tags` holds the scope and the kind.
CREATE VIRTUAL TABLE message_index USING fts5 (words, tags, content = '', contentless_delete = 1);
CREATE TRIGGER unindex AFTER DELETE ON messages BEGIN
    DELETE FROM message_index WHERE rowid = old.id;
END;

CREATE TABLE todos (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    list    TEXT NOT NULL -- Vec<Todo>
) STRICT;

-- What a skill held after each change. A version without files says that it was removed.
CREATE TABLE skill_versions (
    name      TEXT NOT NULL,
    number    INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    category  TEXT NOT NULL,
    is_shared INTEGER NOT NULL,
    reason    TEXT NOT NULL,
    session   TEXT,
    main      TEXT,          -- the text of SKILL.md
    files     TEXT NOT NULL, -- Files
    PRIMARY KEY (name, number)
) STRICT;

-- The turns that used a version. The question and the outcome are set when the turn ends.
CREATE TABLE skill_uses (
    name     TEXT NOT NULL,
    number   INTEGER NOT NULL,
    session  TEXT NOT NULL,
    at       INTEGER NOT NULL,
    question INTEGER,
    outcome  TEXT -- UseOutcome
) STRICT;
CREATE INDEX skill_uses_by_version ON skill_uses (name, number);
CREATE INDEX skill_uses_by_session ON skill_uses (session, outcome);

-- The answered turns that no review has looked at, and when the first of them was asked.
CREATE TABLE unreviewed (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    turns   INTEGER NOT NULL,
    since   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What a chat saw that its sessions did not: pushes, and the other sessions' turns in a shared thread.
CREATE TABLE overheard (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    platform TEXT NOT NULL,
    chat     TEXT NOT NULL,
    thread   TEXT NOT NULL,
    source   TEXT NOT NULL, -- the key of the session that it came from, or ''
    role     TEXT NOT NULL, -- Role
    text     TEXT NOT NULL,
    at       INTEGER NOT NULL
) STRICT;
CREATE INDEX overheard_by_chat ON overheard (platform, chat, id);

-- Every tool call. One without an outcome is running, or was when the process died.
CREATE TABLE calls (
    id         INTEGER PRIMARY KEY,
    turn       INTEGER NOT NULL,
    call       TEXT NOT NULL,
    session    TEXT NOT NULL,
    tool       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    asked_by   TEXT NOT NULL, -- Person
    decided_by TEXT,          -- Person
    started_at INTEGER NOT NULL,
    ended_at   INTEGER,
    outcome    TEXT           -- CallOutcome
) STRICT;
CREATE INDEX calls_by_turn ON calls (turn);
CREATE INDEX calls_by_session ON calls (session, call);

-- What became of each message and run. People and chats stand as they print, and a job has the chat ''.
CREATE TABLE traces (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    received_at INTEGER NOT NULL,
    sender      TEXT NOT NULL,
    name        TEXT,
    chat        TEXT NOT NULL,
    thread      TEXT,
    message     TEXT,
    job         TEXT,
    run         INTEGER,
    -- Its row of the inbox, and where its turn stands in history.
    entry       INTEGER,
    session     TEXT,
    question    INTEGER,
    outcome     TEXT NOT NULL, -- TraceOutcome
    detail      TEXT,
    refusals    INTEGER NOT NULL DEFAULT 0,
    merged_into INTEGER,
    memory      TEXT,          -- Remembered
    started_at  INTEGER,
    ended_at    INTEGER
) STRICT;
CREATE INDEX traces_by_entry ON traces (entry) WHERE entry IS NOT NULL;
CREATE INDEX traces_by_run ON traces (run) WHERE run IS NOT NULL;
CREATE UNIQUE INDEX traces_of_refusals ON traces (outcome, sender, chat) WHERE refusals > 0;

CREATE TABLE model_calls (
    id    INTEGER PRIMARY KEY,
    trace INTEGER NOT NULL REFERENCES traces ON DELETE CASCADE,
    call  TEXT NOT NULL -- ModelCall
) STRICT;
CREATE INDEX model_calls_by_trace ON model_calls (trace);

-- The letters of a trace, which the outbox forgets once they are sent.
CREATE TABLE deliveries (
    letter    INTEGER PRIMARY KEY,
    trace     INTEGER NOT NULL REFERENCES traces ON DELETE CASCADE,
    target    TEXT NOT NULL,
    posted_at INTEGER NOT NULL,
    ended_at  INTEGER,
    refusal   TEXT
) STRICT;
CREATE INDEX deliveries_by_trace ON deliveries (trace);

-- A day is one of the configured zone, as 2026-01-31. A job's call has no chat, and a chat's no job: those are ''.
CREATE TABLE usage (
    day      TEXT NOT NULL,
    person   TEXT NOT NULL,
    chat     TEXT NOT NULL,
    job      TEXT NOT NULL,
    model    TEXT NOT NULL,
    purpose  TEXT NOT NULL,
    calls    INTEGER NOT NULL,
    input    INTEGER NOT NULL,
    cached   INTEGER NOT NULL,
    output   INTEGER NOT NULL,
    cost     REAL NOT NULL,
    unpriced INTEGER NOT NULL,
    PRIMARY KEY (day, person, chat, job, model, purpose)
) STRICT, WITHOUT ROWID;

CREATE TABLE session_usage (
    session  TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    calls    INTEGER NOT NULL,
    input    INTEGER NOT NULL,
    cached   INTEGER NOT NULL,
    output   INTEGER NOT NULL,
    cost     REAL NOT NULL,
    unpriced INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What has gone from each budget, whether or not it has a limit, and how far an owner has been warned of that.
CREATE TABLE purses (
    day     TEXT NOT NULL,
    purse   TEXT NOT NULL, -- Purse::key
    tokens  INTEGER NOT NULL,
    dollars REAL NOT NULL,
    alarm   INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, purse)
) STRICT, WITHOUT ROWID;

-- What a call waits for a person to say. Ids are never used twice, so an old button answers nothing.
CREATE TABLE questions (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    turn         INTEGER NOT NULL REFERENCES inbox ON DELETE CASCADE,
    call         TEXT NOT NULL,
    platform     TEXT NOT NULL,
    chat         TEXT NOT NULL,
    question     TEXT NOT NULL, -- Question
    letter       INTEGER,
    seconds_left INTEGER NOT NULL,
    answer       TEXT,          -- Answer
    UNIQUE (turn, call)
) STRICT;
CREATE INDEX questions_by_chat ON questions (platform, chat);

-- The risks that an owner has allowed until the session ends.
CREATE TABLE grants (
    session_key TEXT NOT NULL,
    risk        TEXT NOT NULL,
    PRIMARY KEY (session_key, risk)
) STRICT, WITHOUT ROWID;

CREATE TABLE memories (
    scope             TEXT PRIMARY KEY,
    -- When a person last erased something, which a prompt from before then may still hold.
    erased_at         INTEGER,
    has_members_words INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- The facts of members and groups. The columns after the scope are those of the owners' table, in memory_store.db.
CREATE TABLE facts (
    scope           TEXT NOT NULL,
    fact_id         INTEGER PRIMARY KEY AUTOINCREMENT,
    content         TEXT NOT NULL,
    category        TEXT NOT NULL,
    tags            TEXT NOT NULL,
    trust_score     REAL NOT NULL DEFAULT 0.5,
    retrieval_count INTEGER NOT NULL DEFAULT 0,
    helpful_count   INTEGER NOT NULL DEFAULT 0,
    created_at      TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    updated_at      TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (scope, content)
) STRICT;

CREATE TABLE outbox (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    server    TEXT NOT NULL,
    platform  TEXT NOT NULL,
    chat      TEXT NOT NULL,
    letter    TEXT NOT NULL, -- Letter
    key       TEXT NOT NULL,
    run       INTEGER REFERENCES runs ON DELETE SET NULL,
    posted_at INTEGER NOT NULL,
    state     TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'sent', 'parked')),
    -- Why the last attempt failed, and why a part was given up.
    trouble   TEXT,
    refusal   TEXT
) STRICT;
CREATE INDEX outbox_by_chat ON outbox (state, platform, chat, id);
CREATE INDEX outbox_by_run ON outbox (run) WHERE run IS NOT NULL;

-- An answer that a chat shows while its turn still runs. The answer's letter takes it over.
CREATE TABLE drafts (
    turn   INTEGER PRIMARY KEY,
    lane   TEXT NOT NULL,
    letter TEXT NOT NULL -- Letter
) STRICT;

-- What a chat is told if the process ends before a command that it left in the background.
CREATE TABLE farewells (
    id     TEXT PRIMARY KEY,
    server TEXT NOT NULL,
    letter TEXT NOT NULL -- Letter
) STRICT;

-- The parts of a letter that are still to be sent, from the first attempt on.
CREATE TABLE parts (
    letter INTEGER NOT NULL REFERENCES outbox ON DELETE CASCADE,
    number INTEGER NOT NULL,
    body   TEXT NOT NULL, -- Markdown
    doubt  TEXT NOT NULL, -- Doubt
    -- One that was given up stays, so that a retry sends nothing that has arrived.
    is_refused INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (letter, number)
) STRICT;

CREATE TABLE jobs (
    id          TEXT PRIMARY KEY,
    job         TEXT NOT NULL, -- Job
    -- Null while the job is paused, and after its last run.
    next_run    INTEGER,
    saved_at    INTEGER NOT NULL,
    last_result TEXT
) STRICT;
CREATE INDEX jobs_by_next_run ON jobs (next_run) WHERE next_run IS NOT NULL;

-- A run that did not take place has an outcome, but neither a start nor an end.
CREATE TABLE runs (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    job           TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    due_at        INTEGER NOT NULL,
    started_at    INTEGER,
    finished_at   INTEGER,
    outcome       TEXT, -- Outcome
    script_output TEXT,
    UNIQUE (job, due_at)
) STRICT;
