-- Views and the budget go by when things ran. A damaged record has no time, and so spoils no other.
CREATE INDEX tasks_by_time ON tasks (iif(json_valid(record), unixepoch(record ->> 'started_at', 'subsec'), NULL));
CREATE INDEX calls_by_time ON calls (
    iif(json_valid(record), unixepoch(record ->> 'started_at', 'subsec'), NULL),
    iif(json_valid(record), record -> 'cost_usd', NULL));
CREATE INDEX jev_requests_by_time ON jev_requests (
    iif(json_valid(record), unixepoch(record ->> 'started_at', 'subsec'), NULL),
    iif(json_valid(record), record -> 'cost_usd', NULL));

-- What pruning leaves of work that left the user's model, since Codex's log would have it priced as that model's.
CREATE TABLE pruned_work (thread TEXT NOT NULL, first_call TEXT NOT NULL, last_call TEXT NOT NULL);

-- The summary's sums are derived, and are made anew. From here on, whoever writes a record forgets them.
DROP TRIGGER IF EXISTS rollups_after_insert_runs;
DROP TRIGGER IF EXISTS rollups_after_update_runs;
DROP TRIGGER IF EXISTS rollups_after_delete_runs;
DROP TRIGGER IF EXISTS rollups_after_insert_tasks;
DROP TRIGGER IF EXISTS rollups_after_update_tasks;
DROP TRIGGER IF EXISTS rollups_after_delete_tasks;
DROP TRIGGER IF EXISTS rollups_after_insert_calls;
DROP TRIGGER IF EXISTS rollups_after_update_calls;
DROP TRIGGER IF EXISTS rollups_after_delete_calls;
DROP TRIGGER IF EXISTS rollups_after_insert_jev_requests;
DROP TRIGGER IF EXISTS rollups_after_update_jev_requests;
DROP TRIGGER IF EXISTS rollups_after_delete_jev_requests;
DROP TABLE IF EXISTS rollups;
CREATE TABLE rollups (slot INTEGER PRIMARY KEY, claim INTEGER NOT NULL, basis TEXT NOT NULL, sums TEXT);
