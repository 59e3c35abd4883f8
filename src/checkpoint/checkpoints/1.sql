-- A task's attempts, and each undo of one. The record is a delta in JSON, without the files' bytes.
CREATE TABLE checkpoints (
    id TEXT PRIMARY KEY, task TEXT NOT NULL, thread TEXT NOT NULL, root TEXT NOT NULL, closed_us INTEGER NOT NULL,
    role TEXT NOT NULL, end_was_seen INTEGER NOT NULL, record TEXT NOT NULL);
-- By SHA-256, and compressed with zstd.
CREATE TABLE contents (digest BLOB NOT NULL UNIQUE, packed BLOB NOT NULL);
CREATE TABLE uses (
    checkpoint TEXT NOT NULL REFERENCES checkpoints ON DELETE CASCADE, position INTEGER NOT NULL, content INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, position)) WITHOUT ROWID;
-- When each task was at work, and where. One that has no end, and whose run is gone, was killed.
-- `thread` is set while the task's work has yet to be verified. Version 2 keeps that in `backlog` instead.
CREATE TABLE work (
    task TEXT NOT NULL, root TEXT NOT NULL, began_us INTEGER NOT NULL, ended_us INTEGER, used_tools INTEGER NOT NULL,
    lacks_checkpoint INTEGER NOT NULL, thread TEXT,
    PRIMARY KEY (task, root)) WITHOUT ROWID;
