-- It is only a cache, and what it holds was parsed by other rules.
DELETE FROM documents;

-- While the file keeps its stamp, it keeps its content. An empty stamp vouches for nothing.
ALTER TABLE files ADD COLUMN stamp BLOB NOT NULL DEFAULT x'';
