CREATE TABLE tasks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    issue    INTEGER UNIQUE,
    state    TEXT NOT NULL,
    cleaned  INTEGER NOT NULL,
    updated  INTEGER NOT NULL DEFAULT 0,
    -- The task as JSON. The other columns repeat what it implies, for queries.
    facts    TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_state ON tasks (state, cleaned);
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
