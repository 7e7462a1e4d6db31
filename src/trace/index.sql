-- Everything here can be worked out again from spans.jsonl and OpenCode's database.
-- `at` is the offset of a line in spans.jsonl, and times are milliseconds since 1970.

CREATE TABLE lines (
    trace TEXT, span TEXT, at INTEGER NOT NULL, PRIMARY KEY (trace, span)
) WITHOUT ROWID;

CREATE TABLE traces (id TEXT PRIMARY KEY, ended INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX traces_by_end ON traces (ended);

-- Each model call, under every name by which it can be recognised.
CREATE TABLE calls (name TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- What the calls of each conversation add up to.
CREATE TABLE totals (
    session TEXT PRIMARY KEY, input REAL, output REAL, reasoning REAL, cache_read REAL,
    cache_write REAL, dollars REAL
) WITHOUT ROWID;

-- How far the file, the database and each session have been read, as JSON.
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
