-- The tasks whose work has yet to pass. Until now that was a checkpoint's role, and a thread that `work` still named.
-- One with no checkpoint is at work, or else what it changed is not known.
CREATE TABLE backlog (
    task TEXT PRIMARY KEY, thread TEXT NOT NULL, began_us INTEGER NOT NULL, standing TEXT NOT NULL, checkpoint TEXT);
CREATE INDEX backlog_by_thread ON backlog (thread);
REPLACE INTO backlog SELECT task, thread, coalesce((SELECT min(began_us) FROM work WHERE work.task = checkpoints.task), closed_us), role, id
    FROM checkpoints WHERE role IN ('unexamined', 'cancelled', 'failed') ORDER BY closed_us;
REPLACE INTO backlog SELECT task, thread, began_us, 'unexamined', NULL
    FROM work WHERE thread IS NOT NULL AND used_tools AND (lacks_checkpoint OR ended_us IS NULL);
UPDATE checkpoints SET role = 'attempt' WHERE role NOT IN ('undoing', 'undone');
-- Checks that passed, by a digest of the thread, the command, its rights and the stamps of all files.
CREATE TABLE passes (key INTEGER PRIMARY KEY, passed_us INTEGER NOT NULL, duration_ms INTEGER NOT NULL, tests INTEGER);
-- For an undo of several tasks at once, the ids of the earlier ones, with spaces between them.
ALTER TABLE checkpoints ADD COLUMN earlier_tasks TEXT NOT NULL DEFAULT '';
