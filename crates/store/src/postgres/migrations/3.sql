-- Who has changed what. The latest import of a session is what marks it as imported.
CREATE TABLE interlog.audit (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time bigint NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text COLLATE "C" NOT NULL,
    detail text NOT NULL
);
CREATE INDEX imports ON interlog.audit (subject, number) WHERE action = 'session_imported';

-- People's answers, for the list of decisions. An event's type comes before its data, and after at most a few names
-- and its id. Data that looks the same only adds a row which the reader passes over.
CREATE INDEX answers ON interlog.entries (time, session, seq) WHERE strpos(substr(body, 1, 32768), ',"type":"answer",') > 0;

CREATE FUNCTION interlog.record_restore() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO interlog.audit (time, actor, action, subject, detail)
    VALUES (extract(epoch FROM now()) * 1000, 'local', 'ledger_restored', '', 'a new epoch, by the database user ' || session_user);
    RETURN NULL;
END
$$;
CREATE TRIGGER record_restore AFTER UPDATE OF epoch ON interlog.ledger_row EXECUTE FUNCTION interlog.record_restore();

-- What notifiers keep. A state is JSON, and has a column of its own so that a renewal need not touch it.
CREATE TABLE interlog.channels (
    name text COLLATE "C" PRIMARY KEY,
    body text NOT NULL,
    state text
);

-- What statistics and searches read, derived from stretches of the feed. Any row may be deleted: it is made again.
CREATE TABLE interlog.extracts (
    after bigint[] PRIMARY KEY,
    until bigint[] NOT NULL,
    latest bigint NOT NULL,
    rows bytea NOT NULL,
    text bytea NOT NULL
);
-- They come compressed.
ALTER TABLE interlog.extracts ALTER rows SET STORAGE EXTERNAL, ALTER text SET STORAGE EXTERNAL;
