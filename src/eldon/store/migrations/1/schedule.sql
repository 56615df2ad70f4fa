CREATE TABLE scheduled (
    name TEXT PRIMARY KEY,
    timing TEXT,
    since REAL NOT NULL DEFAULT 0,
    started REAL,
    run_id TEXT,
    status TEXT,
    answer TEXT NOT NULL DEFAULT '',
    takes INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE last_good_schedule (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    text TEXT NOT NULL
);
