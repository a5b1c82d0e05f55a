-- Owners, the inbox and the outbox

-- People who are owners for as long as an allowlist lets them in and GATEWAY_OWNERS is not set.
CREATE TABLE listed_owners (
    platform TEXT NOT NULL,
    id       TEXT NOT NULL,
    PRIMARY KEY (platform, id)
) STRICT, WITHOUT ROWID;
INSERT INTO listed_owners
    SELECT substr(id, 1, instr(id, ':') - 1), substr(id, instr(id, ':') + 1) FROM taken_over WHERE kind = '"owner"';
DELETE FROM taken_over WHERE kind = '"owner"';
-- In format 1 the first id of each allowlist was an owner beside any others. The next start records those.
INSERT INTO notes SELECT '', '', 'first-owners', 'beside-others'
    WHERE EXISTS (SELECT 1 FROM listed_owners) OR EXISTS (SELECT 1 FROM paired WHERE role = '"owner"');

-- Whether the platform has confirmed every part of the question's message.
ALTER TABLE questions ADD COLUMN is_shown INTEGER NOT NULL DEFAULT 0;
UPDATE questions SET is_shown = NOT EXISTS (SELECT 1 FROM outbox WHERE id = questions.letter);

-- Jobs

-- The providers that the words were said under. A session overhears private ones only if it uses no other.
ALTER TABLE overheard ADD COLUMN providers TEXT NOT NULL DEFAULT '{}'; -- ProviderSet
ALTER TABLE jobs ADD COLUMN last_result_providers TEXT NOT NULL DEFAULT '{}'; -- ProviderSet

-- What became of a run's letters that have left the outbox, by expiry or because somebody dropped them.
CREATE TABLE past_deliveries (
    letter  INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    target  TEXT NOT NULL, -- Location
    state   TEXT NOT NULL, -- 'sent' or 'parked'
    refusal TEXT
) STRICT;
CREATE INDEX past_deliveries_by_run ON past_deliveries (run);
CREATE TRIGGER keep_past_delivery AFTER DELETE ON outbox WHEN old.run IS NOT NULL BEGIN
    INSERT INTO past_deliveries VALUES (
        old.id, old.run, old.letter -> 'to', iif(old.state = 'sent', 'sent', 'parked'),
        'dropped' || coalesce(' after: ' || old.refusal, ''));
END;

-- The Python release's files are read once more, for what format 1 left out of their jobs.
UPDATE taken_over SET fingerprint = '' WHERE kind = '"home"';

-- Models and usage

-- The last failure of each model that was its provider's or its account's, and no fault of the request.
CREATE TABLE model_failures (
    model         TEXT PRIMARY KEY,
    notice        TEXT NOT NULL, -- The id of the notice that says what kind of failure it was
    detail        TEXT NOT NULL,
    failed_at     INTEGER NOT NULL,
    has_recovered INTEGER NOT NULL,
    owner_told_at INTEGER
) STRICT, WITHOUT ROWID;

-- The names of the jobs in `usage`, which outlasts them.
CREATE TABLE usage_job_names (
    job  TEXT PRIMARY KEY,
    name TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO usage_job_names
SELECT id, job ->> 'name' FROM jobs
WHERE id IN (SELECT job FROM usage) AND CASE WHEN json_valid(job) THEN job ->> 'name' END IS NOT NULL;
