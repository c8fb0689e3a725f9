-- Every write names the schema that its server knows. One that knows less than the database would pass over
-- fields that guard a call, so it is refused, also if it was running when the database was migrated.
CREATE FUNCTION interlog.require_schema(known integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM interlog.migrations WHERE version > known) THEN
        RAISE 'a newer version of Interlog has migrated the database, so this server takes no appends. Upgrade it'
            USING ERRCODE = 'IL001';
    END IF;
    RETURN true;
END
$$;

-- A server of schema 1 names none, so it is known by its statements: this call, and the query for its epoch.
-- The query is part of every request and health check, so a load balancer drops that server.
DROP FUNCTION interlog.append;
CREATE FUNCTION interlog.append(
    smallint[], bigint[], text[], bigint[], smallint[], bigint[], text[], bigint[], bigint[], bigint[], text[], text[],
    bigint[], boolean[], bigint[], text[], text[], bigint[], bigint[], bigint[], boolean[], text[], bigint[],
    OUT conflicts bigint[], OUT starts bigint[]
) LANGUAGE sql AS 'SELECT NULL::bigint[], NULL::bigint[] WHERE interlog.require_schema(1)';

ALTER TABLE interlog.ledger RENAME TO ledger_row;
CREATE VIEW interlog.ledger AS SELECT * FROM interlog.ledger_row
WHERE CASE WHEN current_query() LIKE '%uuid_send(epoch)%' THEN interlog.require_schema(1) ELSE true END;
ALTER VIEW interlog.ledger ALTER epoch SET DEFAULT gen_random_uuid();

-- What operators and servers leave for each other, as JSON.
CREATE TABLE interlog.notes (
    is_the_one boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
    body text NOT NULL DEFAULT '{}'
);
INSERT INTO interlog.notes DEFAULT VALUES;

-- Every version of the policy, as JSON. The newest is in force.
CREATE TABLE interlog.policies (version bigint PRIMARY KEY, body text NOT NULL);

-- The sessions that held a part when the ledger got its epoch, and how far they were. They may have gone further before.
-- The empty name stands for the ledger as a whole.
CREATE TABLE interlog.restored (
    session text COLLATE "C" PRIMARY KEY,
    last_seq bigint NOT NULL,
    time bigint NOT NULL,
    had_approvals boolean NOT NULL
);

CREATE FUNCTION interlog.note_restore() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM interlog.heads ORDER BY partition FOR UPDATE;
    DELETE FROM interlog.restored;
    INSERT INTO interlog.restored
    SELECT session, (SELECT max(seq) FROM interlog.entries WHERE session = h.session),
        extract(epoch FROM now()) * 1000, bool_or(NOT waiting)
    FROM interlog.held AS h GROUP BY session;
    INSERT INTO interlog.restored VALUES ('', 0, extract(epoch FROM now()) * 1000, false);
    RETURN NULL;
END
$$;
CREATE TRIGGER note_restore AFTER UPDATE OF epoch ON interlog.ledger_row EXECUTE FUNCTION interlog.note_restore();

-- The sessions that have a tombstone and still have events. No read shows those, and a purge deletes them.
CREATE TABLE interlog.remains (session text COLLATE "C" PRIMARY KEY);

-- Stores tombstones, and names in `conflicts` each whose session is absent or has moved on. It deletes no event,
-- so it holds the partitions no longer for a long session than for a short one.
CREATE FUNCTION interlog.erase(
    schema_version integer,
    erase_partition smallint[], erase_session text[], erase_if_last_seq bigint[], erase_time bigint[], erase_body text[],
    OUT conflicts bigint[]
)
LANGUAGE plpgsql AS $$
DECLARE
    this_commit bigint;
    last_seq bigint;
BEGIN
    PERFORM interlog.require_schema(schema_version);
    PERFORM FROM interlog.heads WHERE partition = ANY (erase_partition) ORDER BY partition FOR UPDATE;
    this_commit := nextval('interlog.commits');
    conflicts := '{}';
    FOR n IN 1..cardinality(erase_session) LOOP
        CONTINUE WHEN EXISTS (SELECT FROM interlog.entries WHERE session = erase_session[n] AND seq = 0);
        last_seq := (SELECT max(seq) FROM interlog.entries WHERE session = erase_session[n]);
        IF last_seq IS NULL OR last_seq <> erase_if_last_seq[n] THEN
            conflicts := conflicts || (n - 1)::bigint;
            CONTINUE;
        END IF;
        WITH parts AS (DELETE FROM interlog.held WHERE session = erase_session[n]),
            summary AS (DELETE FROM interlog.sessions WHERE name = erase_session[n]),
            events AS (INSERT INTO interlog.remains VALUES (erase_session[n])),
            head AS (
                UPDATE interlog.heads SET position = position + 1 WHERE partition = erase_partition[n] RETURNING position
            )
        INSERT INTO interlog.entries (partition, position, commit, session, seq, turn, time, body)
        SELECT erase_partition[n], position, this_commit, erase_session[n], 0, 0, erase_time[n], erase_body[n] FROM head;
    END LOOP;
END
$$;

-- Stores a group of writes in one call, so that no lock is held across the network. If a session is not at
-- the seq that its write was decided on, it stores nothing, and names each such write in `conflicts`.
-- Each run of parameters with one prefix is a table, column by column.
CREATE FUNCTION interlog.append(
    schema_version integer,
    head_partition smallint[], head_growth bigint[],
    write_session text[], write_after_seq bigint[],
    event_partition smallint[], event_step bigint[], event_session text[], event_seq bigint[],
    event_turn bigint[], event_time bigint[], event_body text[],
    session_name text[], session_created_at bigint[], session_closed boolean[], session_settings_seq bigint[],
    session_parent text[],
    held_session text[], held_part bigint[], held_since bigint[], held_expires_at bigint[], held_waiting boolean[],
    freed_session text[], freed_part bigint[],
    OUT conflicts bigint[], OUT starts bigint[]
)
LANGUAGE plpgsql
-- Every row is found by its key, however empty the tables were when the plans were made.
SET plan_cache_mode = force_generic_plan
SET enable_hashjoin = off
SET enable_mergejoin = off
SET enable_bitmapscan = off
AS $$
DECLARE
    this_commit bigint;
BEGIN
    PERFORM interlog.require_schema(schema_version);
    -- In order, or two groups could each wait for the other. Later statements see all that was committed before.
    starts := ARRAY(
        SELECT position FROM interlog.heads WHERE partition = ANY (head_partition) ORDER BY partition FOR UPDATE
    );
    -- Here and below, `unnest` is in the list of columns, where it makes no temporary table.
    conflicts := ARRAY(
        SELECT number - 1
        FROM (
            SELECT unnest(write_session), unnest(write_after_seq), generate_subscripts(write_session, 1)
        ) AS w (session, after_seq, number)
        WHERE coalesce(
            (SELECT seq = 0 OR seq <> w.after_seq FROM interlog.entries WHERE session = w.session ORDER BY seq DESC LIMIT 1),
            w.after_seq <> 0
        ) OR EXISTS (SELECT FROM interlog.remains WHERE session = w.session OFFSET 0)
    );
    IF cardinality(conflicts) > 0 OR cardinality(starts) = 0 THEN
        RETURN;
    END IF;

    this_commit := nextval('interlog.commits');
    INSERT INTO interlog.entries (commit, position, partition, session, seq, turn, time, body)
    SELECT this_commit, starts[array_position(head_partition, partition)] + step, partition, session, seq, turn, time, body
    FROM (
        SELECT unnest(event_partition), unnest(event_step), unnest(event_session), unnest(event_seq),
            unnest(event_turn), unnest(event_time), unnest(event_body)
    ) AS e (partition, step, session, seq, turn, time, body);

    UPDATE interlog.heads SET position = position + head_growth[array_position(head_partition, partition)]
    WHERE partition = ANY (head_partition);

    IF cardinality(session_name) > 0 THEN
        INSERT INTO interlog.sessions AS s (name, created_at, closed, settings_seq, parent)
        SELECT unnest(session_name), unnest(session_created_at), unnest(session_closed),
            unnest(session_settings_seq), unnest(session_parent)
        ON CONFLICT (name) DO UPDATE SET
            closed = s.closed OR excluded.closed,
            settings_seq = coalesce(excluded.settings_seq, s.settings_seq),
            parent = CASE WHEN excluded.settings_seq IS NULL THEN s.parent ELSE excluded.parent END;
    END IF;
    IF cardinality(freed_part) > 0 THEN
        DELETE FROM interlog.held AS h
        USING (SELECT unnest(freed_session), unnest(freed_part)) AS f (session, part)
        WHERE h.session = f.session AND h.part = f.part;
    END IF;
    IF cardinality(held_part) > 0 THEN
        INSERT INTO interlog.held (session, part, since, expires_at, waiting)
        SELECT unnest(held_session), unnest(held_part), unnest(held_since), unnest(held_expires_at), unnest(held_waiting)
        ON CONFLICT (session, part) DO UPDATE SET
            waiting = excluded.waiting, expires_at = coalesce(excluded.expires_at, held.expires_at);
    END IF;
END
$$;
