CREATE TABLE runs (id TEXT PRIMARY KEY, started_us INTEGER NOT NULL, project TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX runs_by_time ON runs (started_us);
CREATE TABLE tasks (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
CREATE TABLE calls (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
CREATE TABLE jev_requests (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
