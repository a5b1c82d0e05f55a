-- The schema `hermes` holds what all agents and nodes share.

CREATE TABLE hermes.nodes (
    id         BIGINT PRIMARY KEY,
    name       TEXT NOT NULL,
    version    TEXT NOT NULL,
    home       TEXT NOT NULL,
    started_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    -- Once this has passed, it is never moved again: the process must join anew, under another id.
    expires_at TIMESTAMPTZ NOT NULL,
    report     TEXT NOT NULL DEFAULT 'null' -- Report
);

CREATE TABLE hermes.leases (
    name TEXT PRIMARY KEY,
    id   BIGINT GENERATED ALWAYS AS IDENTITY UNIQUE,
    node BIGINT NOT NULL REFERENCES hermes.nodes ON DELETE CASCADE
);

-- A row for each open store that has written. Every transaction that changes something updates it.
CREATE TABLE hermes.writers (
    id          BIGINT PRIMARY KEY,
    schema      TEXT NOT NULL,
    -- The number of its last transaction, which tells it after a lost connection whether that was committed.
    last_commit BIGINT NOT NULL,
    -- How many of its transactions changed something that others may be waiting for.
    changes     BIGINT NOT NULL,
    written_at  TIMESTAMPTZ NOT NULL
) WITH (fillfactor = 30);

CREATE FUNCTION hermes.lock_schema(schema TEXT) RETURNS VOID LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtextextended(schema, 0));

-- Each statement here sees what was committed before it, so the checks hold for as long as the lock does.
CREATE FUNCTION hermes.begin_write(schema TEXT, known_format BIGINT, node BIGINT) RETURNS VOID LANGUAGE plpgsql AS $$
DECLARE
    is_current BOOLEAN;
    is_alive BOOLEAN;
BEGIN
    PERFORM hermes.lock_schema(schema);
    SELECT EXISTS (SELECT FROM hermes.format WHERE version = known_format),
           node IS NULL OR EXISTS (SELECT FROM hermes.nodes WHERE id = node AND expires_at > clock_timestamp())
    INTO is_current, is_alive;
    IF NOT is_current THEN
        RAISE 'a newer version of hermes has upgraded it; use that version';
    ELSIF NOT is_alive THEN
        RAISE 'the leases of this node have expired';
    END IF;
END $$;

-- SQLite's functions and operators that the queries use, so that each query is written once. JSON is stored as text.
-- PostgreSQL's parser of JSON refuses an escaped NUL, so that is read as a replacement character.

CREATE FUNCTION hermes.parse_json(document TEXT) RETURNS JSON LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE strpos(document, '\u0000')
    WHEN 0 THEN document
    -- An escaped backslash before `u0000` is no NUL, so it is spelled in another way first.
    ELSE replace(replace(document, '\\', '\u005c'), '\u0000', '\ufffd')
END::JSON;

CREATE FUNCTION hermes.json_field(document TEXT, field TEXT) RETURNS TEXT LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (hermes.parse_json(document) -> field)::TEXT;

CREATE FUNCTION hermes.json_field_text(document TEXT, field TEXT) RETURNS TEXT LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hermes.parse_json(document) ->> field;

CREATE OPERATOR hermes.-> (LEFTARG = TEXT, RIGHTARG = TEXT, FUNCTION = hermes.json_field);
CREATE OPERATOR hermes.->> (LEFTARG = TEXT, RIGHTARG = TEXT, FUNCTION = hermes.json_field_text);

CREATE FUNCTION hermes.json_each(list TEXT) RETURNS TABLE (value TEXT) LANGUAGE sql IMMUTABLE ROWS 10 AS $$
    SELECT json_array_elements_text(hermes.parse_json(list))
$$;

CREATE FUNCTION hermes.json_valid(document TEXT) RETURNS BOOLEAN LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN hermes.parse_json(document) IS NOT NULL;
EXCEPTION WHEN data_exception THEN
    RETURN FALSE;
END $$;

CREATE FUNCTION hermes.instr(whole TEXT, part TEXT) RETURNS INTEGER LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN strpos(whole, part);
