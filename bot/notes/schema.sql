CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL,    -- What the file system said when the file was read.
    digest TEXT NOT NULL,
    title TEXT NOT NULL,
    summary TEXT NOT NULL,
    type TEXT,
    folded_type TEXT,
    state TEXT,
    deprecated INTEGER NOT NULL,
    written REAL NOT NULL,
    modified REAL NOT NULL,
    problem TEXT,
    parts INTEGER NOT NULL,
    length INTEGER NOT NULL
);
CREATE INDEX newest ON notes (written, modified);
CREATE INDEX problems ON notes (path) WHERE problem IS NOT NULL;

-- A row is a note, or a few pages of a long one; its rowid is the note's id << 10, plus its place in the note.
-- `terms` and `text` have a line for each line of the note, so passages can be scored and shown.
CREATE VIRTUAL TABLE parts USING fts5 (heading, terms, text UNINDEXED, tokenize = 'ascii');
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (parts, 'row');

-- Embeddings of a part's passages, made only when search by meaning is on.
CREATE TABLE vectors (part INTEGER PRIMARY KEY, passages BLOB NOT NULL);
CREATE TABLE unembedded (part INTEGER PRIMARY KEY);

-- Either note may say that `new` supersedes `old`; `source` is the one that does.
CREATE TABLE links (source TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL);
CREATE INDEX links_by_source ON links (source);
CREATE INDEX links_by_old ON links (old);
CREATE VIEW successions AS SELECT old, new, written FROM links JOIN notes ON notes.path = links.new;

-- Notes whose line in index.md may be out of date, with what that line was made from.
CREATE TABLE unlisted (path TEXT PRIMARY KEY, title TEXT, summary TEXT);

CREATE TABLE totals (parts INTEGER NOT NULL, length INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);

CREATE TRIGGER added AFTER INSERT ON notes BEGIN
    UPDATE totals SET parts = parts + new.parts, length = length + new.length;
    INSERT OR IGNORE INTO unlisted (path) SELECT new.path WHERE new.path GLOB 'okf/issues/*';
END;

CREATE TRIGGER removed AFTER DELETE ON notes BEGIN
    UPDATE totals SET parts = parts - old.parts, length = length - old.length;
    INSERT OR IGNORE INTO unlisted SELECT old.path, old.title, old.summary WHERE old.path GLOB 'okf/issues/*';
    DELETE FROM links WHERE source = old.path;
    DELETE FROM vectors WHERE part BETWEEN old.id << 10 AND (old.id << 10) + 1023;
    DELETE FROM unembedded WHERE part BETWEEN old.id << 10 AND (old.id << 10) + 1023;
END;
