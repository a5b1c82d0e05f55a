-- How many messages the bot has sent to the chat since a person last wrote there, where the platform counts them.
ALTER TABLE chats ADD COLUMN sent_in_window INTEGER NOT NULL DEFAULT 0;

-- A waiting message is 'held' until a person writes in its chat, and 'released' from then until it has left.
ALTER TABLE outbox ADD COLUMN hold TEXT;
CREATE INDEX outbox_released ON outbox (bot, chat) WHERE hold = 'released';

-- A message of the bot's that people can react to, or whose buttons they can press.
CREATE TABLE sent_messages (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    bot      TEXT NOT NULL,
    chat     TEXT NOT NULL,
    thread   TEXT NOT NULL,
    -- The platform's id for it.
    message  TEXT NOT NULL,
    trace    INTEGER REFERENCES traces ON DELETE CASCADE,
    -- The question that it asks, whose row may be gone.
    question INTEGER,
    sent_at  INTEGER NOT NULL,
    -- What it shows, for as long as it has buttons, and why those are to be removed.
    buttons  TEXT, -- ShownButtons
    outcome  TEXT  -- ButtonsOutcome
) STRICT;
CREATE INDEX sent_messages_by_message ON sent_messages (bot, message);
CREATE INDEX sent_messages_by_trace ON sent_messages (trace);
CREATE INDEX sent_messages_with_buttons ON sent_messages (question) WHERE buttons IS NOT NULL;

-- A person's latest thumb on the answer of a turn.
CREATE TABLE feedback (
    trace   INTEGER NOT NULL REFERENCES traces ON DELETE CASCADE,
    person  TEXT NOT NULL,
    -- The platform's id for the part of the answer that it is on.
    message TEXT NOT NULL,
    thumb   TEXT NOT NULL, -- Thumb
    at      INTEGER NOT NULL,
    PRIMARY KEY (trace, person)
) STRICT;
