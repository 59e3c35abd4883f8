-- A task's thread is kept for good, since its log shows what the task patched. A column says what its absence did.
ALTER TABLE work ADD COLUMN is_settled INTEGER NOT NULL DEFAULT FALSE;
UPDATE work SET is_settled = TRUE WHERE thread IS NULL;
