CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    started REAL NOT NULL,
    origin TEXT NOT NULL,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    parent TEXT,
    status TEXT NOT NULL,
    continues TEXT
);
CREATE INDEX runs_by_origin ON runs (origin);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_predecessor ON runs (continues) WHERE continues IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;

CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run_id);
CREATE INDEX events_by_kind ON events (kind, time);

CREATE TABLE grants (
    workspace TEXT NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (workspace, key)
) WITHOUT ROWID;
