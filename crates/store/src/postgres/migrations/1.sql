-- Names are in the "C" collation, so that they sort as bytes. Times are milliseconds since 1970.

CREATE TABLE interlog.ledger (
    is_the_one boolean PRIMARY KEY DEFAULT true CHECK (is_the_one),
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    -- Change it whenever the database goes back in time. Every earlier cursor is then refused.
    epoch uuid NOT NULL DEFAULT gen_random_uuid(),
    -- A JSON list. It has hashes, never secrets.
    tokens text NOT NULL DEFAULT '[]'
);
INSERT INTO interlog.ledger DEFAULT VALUES;

-- Whoever adds to a partition holds its row until the commit, so positions become visible in order.
CREATE TABLE interlog.heads (
    partition smallint PRIMARY KEY,
    position bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO interlog.heads (partition) SELECT generate_series(0, 7);

-- Numbers the commits, so that the feed can merge partitions. Nothing relies on it to be complete.
CREATE SEQUENCE interlog.commits;

-- A session's last row says how far it is, so most appends change no other table but the heads.
CREATE TABLE interlog.entries (
    position bigint NOT NULL,
    commit bigint NOT NULL,
    -- Zero for a tombstone, which is then its session's only row.
    seq bigint NOT NULL,
    turn bigint NOT NULL,
    time bigint NOT NULL,
    partition smallint NOT NULL,
    session text COLLATE "C" NOT NULL,
    -- JSON, kept as text: jsonb would reorder keys, rewrite numbers and refuse \u0000.
    body text NOT NULL,
    PRIMARY KEY (partition, position),
    UNIQUE (session, seq)
);

-- The sessions that are not erased.
CREATE TABLE interlog.sessions (
    created_at bigint NOT NULL,
    settings_seq bigint,
    closed boolean NOT NULL,
    name text COLLATE "C" PRIMARY KEY,
    parent text COLLATE "C"
);
CREATE INDEX sessions_by_age ON interlog.sessions (created_at, name);
CREATE INDEX sessions_by_parent ON interlog.sessions (parent, name) WHERE parent IS NOT NULL;

-- The parts that wait for a person, or for a claim.
CREATE TABLE interlog.held (
    part bigint NOT NULL,
    since bigint NOT NULL,
    expires_at bigint,
    waiting boolean NOT NULL,
    session text COLLATE "C" NOT NULL,
    PRIMARY KEY (session, part)
);
CREATE INDEX held_by_age ON interlog.held (since, session, part) WHERE waiting;
CREATE INDEX held_by_deadline ON interlog.held (expires_at, session) WHERE expires_at IS NOT NULL;

CREATE TABLE interlog.checkpoints (
    name text COLLATE "C" PRIMARY KEY,
    position bigint[] NOT NULL
);

-- Stores a group of writes in one call, so that no lock is held across the network. If a session is not at
-- the seq that its write was decided on, it stores nothing, and names each such write in `conflicts`.
-- Each run of parameters with one prefix is a table, column by column.
CREATE FUNCTION interlog.append(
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
        )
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
        ON CONFLICT (session, part) DO UPDATE SET waiting = excluded.waiting;
    END IF;
END
$$;
