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

-- Sessions and files

-- Erasing and restoring
