-- Gives tables and columns the names that the code and the manual use, and says which bot and agent a row belongs to.
--
-- Renaming a table or a column changes only the schema, so `messages` is neither read nor written.
-- JSON is changed only where `json_valid` holds, so that a damaged row cannot stop the migration.
-- Each bot is named after its platform, so the values of `platform` are valid bot ids.

-- Chats, people and state

ALTER TABLE seen RENAME COLUMN platform TO bot;
ALTER TABLE people RENAME COLUMN platform TO bot;
ALTER TABLE paired RENAME COLUMN platform TO bot;
ALTER TABLE listed_owners RENAME COLUMN platform TO bot;

ALTER TABLE applicants RENAME COLUMN platform TO bot;
UPDATE applicants SET applicant = json_remove(json_set(applicant, '$.chat', applicant -> 'at'), '$.at')
WHERE json_valid(applicant);

ALTER TABLE places RENAME TO chats;
ALTER TABLE chats RENAME COLUMN platform TO bot;

-- An adapter's state has the platform's id of its account. The core's has the account '', and also the bot '' if it is
-- about the whole home.
ALTER TABLE notes RENAME TO bot_state;
ALTER TABLE bot_state RENAME COLUMN platform TO bot;

DROP INDEX overheard_by_chat;
ALTER TABLE overheard RENAME TO chat_context;
ALTER TABLE chat_context RENAME COLUMN platform TO bot;
CREATE INDEX chat_context_by_chat ON chat_context (bot, chat, id);

ALTER TABLE taken_over RENAME TO imported;

-- The inbox

DROP INDEX inbox_by_lane;
DROP INDEX inbox_that_wants;
ALTER TABLE inbox RENAME COLUMN server TO node;
ALTER TABLE inbox RENAME COLUMN lane TO session_key;
ALTER TABLE inbox RENAME COLUMN question TO user_message_id;
ALTER TABLE inbox ADD COLUMN agent TEXT NOT NULL DEFAULT 'default';

-- The index below needs valid JSON. As a JSON string, damaged work is reported when its turn comes.
UPDATE inbox SET work = json_quote(work) WHERE NOT json_valid(work);
UPDATE inbox SET work = json_remove(
    json_set(work,
        '$.chat', work -> 'at',
        '$.sender_name', work -> 'name',
        '$.message_id', work -> 'message',
        '$.pending_downloads', work -> 'wanted'),
    '$.at', '$.name', '$.message', '$.wanted')
WHERE work ->> 'kind' IS NOT 'job';
UPDATE inbox
SET work = json_remove(
    json_set(work, '$.brought.has_untrusted_input', work -> '$.brought.has_others_words'), '$.brought.has_others_words')
WHERE work ->> 'brought' IS NOT NULL;
UPDATE inbox SET work = json_remove(json_set(work, '$.downloaded', work -> 'brought'), '$.brought')
WHERE work ->> 'brought' IS NOT NULL;

CREATE INDEX inbox_by_session_key ON inbox (session_key, id);
CREATE INDEX inbox_with_pending_downloads ON inbox (node) WHERE work ->> 'pending_downloads' IS NOT NULL;

-- Sessions

DROP INDEX sessions_by_key;
ALTER TABLE sessions RENAME COLUMN key TO session_key;
-- It holds a platform, 'cli' or 'cron'. The session key names the bot.
ALTER TABLE sessions RENAME COLUMN platform TO source;
ALTER TABLE sessions RENAME COLUMN heard_up_to TO context_up_to;
ALTER TABLE sessions RENAME COLUMN heard_members TO has_untrusted_input;
ALTER TABLE sessions ADD COLUMN agent TEXT NOT NULL DEFAULT 'default';
CREATE INDEX sessions_by_session_key ON sessions (session_key, is_current);

ALTER TABLE messages RENAME COLUMN heard_before TO context_before;
DROP TRIGGER unindex;
CREATE TRIGGER remove_message_from_index AFTER DELETE ON messages BEGIN
    DELETE FROM message_index WHERE rowid = old.id;
END;

ALTER TABLE memories RENAME COLUMN has_members_words TO has_untrusted_input;
ALTER TABLE skill_uses RENAME COLUMN question TO user_message_id;

-- Tool calls, questions and approvals

DROP INDEX calls_by_turn;
DROP INDEX calls_by_session;
ALTER TABLE calls RENAME TO tool_calls;
CREATE INDEX tool_calls_by_turn ON tool_calls (turn);
CREATE INDEX tool_calls_by_session ON tool_calls (session, call);

ALTER TABLE questions RENAME COLUMN platform TO bot;
ALTER TABLE questions RENAME COLUMN letter TO outbox_id;
UPDATE questions SET question = json_object(
    'chat', question -> 'at',
    'session_key', question -> 'lane',
    'kind', CASE WHEN question ->> '$.about.approval' IS NOT NULL
        THEN json_object('approval', json_object(
            'subject', question -> '$.about.approval.subject',
            'lasting_risks', question -> '$.about.approval.lasting'))
        ELSE json_object('clarification', json_object(
            'asked_of', question -> '$.about.clarification.of',
            'choices', question -> '$.about.clarification.choices'))
    END)
WHERE json_valid(question);

ALTER TABLE grants RENAME TO session_approvals;

-- The outbox

-- A CHECK cannot be altered, so the table is rebuilt. Its parts are rebuilt with it, since dropping the old table
-- deletes every row that refers to it.
DROP TRIGGER keep_past_delivery;
DROP INDEX outbox_by_chat;
DROP INDEX outbox_by_run;
ALTER TABLE outbox RENAME TO old_outbox;
ALTER TABLE parts RENAME TO old_parts;

CREATE TABLE outbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    node        TEXT NOT NULL, -- '' for the gateway, else the chat of the terminal that owns the row
    bot         TEXT NOT NULL,
    chat        TEXT NOT NULL,
    message     TEXT NOT NULL, -- OutgoingMessage
    send_key    TEXT NOT NULL,
    run         INTEGER REFERENCES runs ON DELETE SET NULL,
    enqueued_at INTEGER NOT NULL,
    state       TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'sent', 'failed')),
    -- Why the last attempt failed, and why a part was given up.
    last_error  TEXT,
    failure     TEXT
) STRICT;

-- The parts of a message that are still to be sent, from the first attempt on.
CREATE TABLE parts (
    outbox_id  INTEGER NOT NULL REFERENCES outbox ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    body       TEXT NOT NULL, -- Markdown
    send_state TEXT NOT NULL, -- SendState
    -- A part that was given up stays, so that a retry sends nothing that has arrived.
    has_failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (outbox_id, number)
) STRICT;

-- Other tables keep the ids of messages that have left the outbox, so no id may be used again.
UPDATE sqlite_sequence SET name = 'outbox' WHERE name = 'old_outbox';

-- The subqueries on `runs` and `outbox` pass over references that were broken by hand, which would fail the copy.
INSERT INTO outbox
SELECT id, server, platform, chat, letter, key, (SELECT id FROM runs WHERE runs.id = old_outbox.run), posted_at,
       iif(state IN ('waiting', 'sent'), state, 'failed'), trouble, refusal
FROM old_outbox;
INSERT INTO parts
SELECT letter, number, body, replace(replace(doubt, '"none"', '"unsent"'), '"since"', '"unknown_since"'), is_refused
FROM old_parts WHERE letter IN (SELECT id FROM outbox);
DROP TABLE old_parts;
DROP TABLE old_outbox;

CREATE INDEX outbox_by_chat ON outbox (state, bot, chat, id);
CREATE INDEX outbox_by_run ON outbox (run) WHERE run IS NOT NULL;

ALTER TABLE drafts RENAME COLUMN lane TO session_key;
ALTER TABLE drafts RENAME COLUMN letter TO message;

ALTER TABLE farewells RENAME TO exit_notices;
ALTER TABLE exit_notices RENAME COLUMN server TO node;
ALTER TABLE exit_notices RENAME COLUMN letter TO message;

UPDATE outbox
SET message = json_remove(
    json_set(message, '$.reports_failure_of', message -> 'reports_refusal_of'), '$.reports_refusal_of')
WHERE json_valid(message);
-- A draft or an exit notice never reports a failure.
UPDATE drafts SET message = json_remove(message, '$.reports_refusal_of') WHERE json_valid(message);
UPDATE exit_notices SET message = json_remove(message, '$.reports_refusal_of') WHERE json_valid(message);

ALTER TABLE past_deliveries RENAME COLUMN letter TO outbox_id;
ALTER TABLE past_deliveries RENAME COLUMN refusal TO failure;
UPDATE past_deliveries SET state = 'failed' WHERE state = 'parked';
CREATE TRIGGER keep_past_delivery AFTER DELETE ON outbox WHEN old.run IS NOT NULL BEGIN
    INSERT INTO past_deliveries VALUES (
        old.id, old.run, old.message -> 'to', iif(old.state = 'sent', 'sent', 'failed'),
        'dropped' || coalesce(' after: ' || old.failure, ''));
END;

-- Jobs

ALTER TABLE jobs ADD COLUMN agent TEXT NOT NULL DEFAULT 'default';
UPDATE jobs
SET job = json_remove(
    json_set(job, '$.has_untrusted_input', json(coalesce(job -> 'is_swayed', 'false'))), '$.is_swayed')
WHERE json_valid(job);

-- Traces and usage

DROP INDEX traces_of_refusals;
ALTER TABLE traces RENAME COLUMN question TO user_message_id;
ALTER TABLE traces RENAME COLUMN refusals TO rejections;
CREATE UNIQUE INDEX traces_of_rejections ON traces (outcome, sender, chat) WHERE rejections > 0;

ALTER TABLE deliveries RENAME COLUMN letter TO outbox_id;
ALTER TABLE deliveries RENAME COLUMN posted_at TO enqueued_at;
ALTER TABLE deliveries RENAME COLUMN refusal TO failure;

ALTER TABLE purses RENAME TO budget_usage;
ALTER TABLE budget_usage RENAME COLUMN purse TO budget;
ALTER TABLE budget_usage RENAME COLUMN alarm TO warning_level;
