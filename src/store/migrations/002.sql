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

-- Sessions and files

-- Erasing and restoring
