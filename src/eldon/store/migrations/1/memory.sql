-- AUTOINCREMENT, so that the id of a forgotten memory never comes to mean another.
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content TEXT NOT NULL,
    category TEXT NOT NULL,
    created REAL NOT NULL,
    fingerprint BLOB NOT NULL UNIQUE,
    embedded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX memories_to_embed ON memories (id) WHERE embedded = 0;

CREATE VIRTUAL TABLE memory_words USING fts5(
    content, category, content = 'memories', content_rowid = 'id', columnsize = 0,
    tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO memory_words (rowid, content, category) VALUES (new.id, new.content, new.category);
END;
CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    INSERT INTO memory_words (memory_words, rowid, content, category)
    VALUES ('delete', old.id, old.content, old.category);
END;

-- The vectors of consecutive ids share a row, because a row each would take several times as long to load.
CREATE TABLE memory_vectors (
    block INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL,
    vectors BLOB NOT NULL
);
