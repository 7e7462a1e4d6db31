CREATE TABLE tasks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    issue    INTEGER UNIQUE,
    state    TEXT NOT NULL,
    cleaned  INTEGER NOT NULL,
    updated  INTEGER NOT NULL DEFAULT 0,
    -- 1 while a window has a part in it.
    assigned INTEGER NOT NULL DEFAULT 0,
    -- The task as JSON. The other columns repeat what it implies, for queries.
    facts    TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_state ON tasks (state, cleaned);
CREATE INDEX tasks_assigned ON tasks (id) WHERE assigned;
CREATE INDEX tasks_by_time ON tasks (updated);

-- What happened to each task, in words.
CREATE TABLE history (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    task  INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    at    INTEGER NOT NULL,
    text  TEXT NOT NULL,
    -- 1 for what an agent does within a step, which is pruned with the logs.
    detail  INTEGER NOT NULL
) STRICT;
CREATE INDEX history_by_task ON history (task);

-- Tasks that a running command wants worked. A row counts while its requester holds its lock.
CREATE TABLE requests (
    requester  TEXT NOT NULL,
    task       INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (requester, task)
) STRICT;

-- Use of models by local calendar day.
CREATE TABLE days (
    day      TEXT PRIMARY KEY,
    usd      REAL NOT NULL,
    prompts  INTEGER NOT NULL
) STRICT;

-- Small JSON records that belong to no task, such as who holds a checkout.
CREATE TABLE notes (
    key    TEXT PRIMARY KEY,
    value  TEXT NOT NULL
) STRICT;

-- Agent windows that have joined. Times are in milliseconds, as everywhere.
CREATE TABLE windows (
    name     TEXT PRIMARY KEY,
    client   TEXT NOT NULL,
    session  TEXT NOT NULL,
    joined   INTEGER NOT NULL,
    heard    INTEGER NOT NULL,
    pinged   INTEGER NOT NULL,
    standby  INTEGER NOT NULL
) STRICT;

-- Letters between windows, the user and the program.
CREATE TABLE mail (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    sender     TEXT NOT NULL,
    recipient  TEXT NOT NULL,
    kind       TEXT NOT NULL,
    task       INTEGER,
    text       TEXT NOT NULL,
    sent       INTEGER NOT NULL,
    read       INTEGER,
    -- The letter that answers this one, and the one that this answers.
    answer     INTEGER,
    answers    INTEGER
) STRICT;
CREATE INDEX mail_by_sender ON mail (sender);
CREATE INDEX mail_by_task ON mail (task) WHERE task NOT NULL;
CREATE INDEX mail_open ON mail (recipient) WHERE kind = 'question' AND answer IS NULL;
CREATE INDEX mail_read ON mail (recipient) WHERE read NOT NULL;
CREATE INDEX mail_unread ON mail (recipient) WHERE read IS NULL;

-- Model calls, summed. Task 0 is `run`. `quarter` counts quarters of an hour since 1970, and `at` is
-- when the last call began. No token is in two columns, and `usd` leaves out the unpriced calls.
CREATE TABLE spending (
    quarter       INTEGER NOT NULL,
    task          INTEGER NOT NULL,
    engine        TEXT NOT NULL,
    conversation  TEXT NOT NULL,
    agent         TEXT NOT NULL,
    model         TEXT NOT NULL,
    at            INTEGER NOT NULL,
    calls         INTEGER NOT NULL,
    unpriced      INTEGER NOT NULL,
    unmeasured    INTEGER NOT NULL,
    input         INTEGER NOT NULL,
    output        INTEGER NOT NULL,
    reasoning     INTEGER NOT NULL,
    cache_read    INTEGER NOT NULL,
    cache_write   INTEGER NOT NULL,
    usd           REAL NOT NULL,
    PRIMARY KEY (quarter, task, engine, conversation, agent, model)
) STRICT, WITHOUT ROWID;

-- A digest of each task's facts as JSON, for reports on all tasks. `at` is when its state last changed.
CREATE TABLE outcomes (
    task   INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    state  TEXT NOT NULL,
    at     INTEGER NOT NULL,
    facts  TEXT NOT NULL
) STRICT;
