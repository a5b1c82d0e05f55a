-- Each agent has a database of its own, so no row names one.
ALTER TABLE inbox DROP COLUMN agent;
ALTER TABLE sessions DROP COLUMN agent;
ALTER TABLE jobs DROP COLUMN agent;

-- The chat of the terminal that handles the row, or '' if the gateway does.
ALTER TABLE inbox RENAME COLUMN node TO terminal;
ALTER TABLE outbox RENAME COLUMN node TO terminal;
ALTER TABLE exit_notices RENAME COLUMN node TO terminal;
