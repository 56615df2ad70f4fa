CREATE TABLE conversations (
    key BLOB PRIMARY KEY,
    run_id TEXT,
    last_event INTEGER NOT NULL,
    steps BLOB NOT NULL
) WITHOUT ROWID;
