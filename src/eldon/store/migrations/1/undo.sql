CREATE TABLE file_changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL,
    time REAL NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    reversed REAL, -- When it was last undone or redone.
    change BLOB NOT NULL
);
CREATE INDEX file_changes_by_run ON file_changes (run_id);
CREATE INDEX file_changes_by_time ON file_changes (time);
CREATE INDEX file_changes_by_reversal ON file_changes (reversed) WHERE reversed IS NOT NULL;

CREATE TABLE undo_gaps (
    run_id TEXT NOT NULL,
    why TEXT NOT NULL,
    PRIMARY KEY (run_id, why)
) WITHOUT ROWID;
