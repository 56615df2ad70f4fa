CREATE TABLE documents (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    passages INTEGER NOT NULL,
    chunks INTEGER NOT NULL,
    gaps TEXT NOT NULL,
    problem TEXT NOT NULL,
    characters INTEGER NOT NULL,
    used REAL NOT NULL,
    outline BLOB NOT NULL
);

-- Where each document was last seen. A doc_id is honoured only through one of these.
CREATE TABLE files (path BLOB PRIMARY KEY, document INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX files_by_document ON files (document);

-- A rowid is the document's number, shifted left by 24 bits, plus the passage's position in it.
CREATE VIRTUAL TABLE passages USING fts5(
    words, chunk UNINDEXED, place UNINDEXED, heading UNINDEXED, text UNINDEXED,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);

CREATE TRIGGER forget AFTER DELETE ON documents BEGIN
    DELETE FROM files WHERE document = old.number;
    DELETE FROM passages WHERE rowid BETWEEN old.number << 24 AND ((old.number + 1) << 24) - 1;
END;
