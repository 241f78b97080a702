"""The schema. A released migration is never edited: append another."""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            project_id TEXT NOT NULL,
            kind TEXT NOT NULL,
            root TEXT NOT NULL,
            state TEXT NOT NULL,
            reason TEXT,
            pid INTEGER,
            stop_requested INTEGER NOT NULL DEFAULT 0,
            started_at REAL NOT NULL,
            ended_at REAL,
            display_weight REAL NOT NULL,
            settings TEXT NOT NULL,
            options TEXT NOT NULL
        )""",
        "CREATE INDEX runs_by_project ON runs (project_id, started_at)",
        """CREATE TABLE stories (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            backlog TEXT NOT NULL,
            key TEXT NOT NULL,
            raised_cap INTEGER,
            UNIQUE (project_id, backlog, key)
        )""",
        """CREATE TABLE progress (
            run_id TEXT NOT NULL REFERENCES runs,
            story_id INTEGER NOT NULL REFERENCES stories,
            title TEXT NOT NULL,
            text TEXT NOT NULL,
            written_status TEXT NOT NULL,
            branch TEXT NOT NULL,
            baseline TEXT NOT NULL,
            restore_point TEXT NOT NULL,
            seen_head TEXT NOT NULL,
            phase TEXT NOT NULL,
            failed_attempts INTEGER NOT NULL,
            failed_reviews INTEGER NOT NULL,
            feedback TEXT NOT NULL,
            reason TEXT NOT NULL,
            session_id TEXT,
            verified_tree TEXT,
            commit_id TEXT,
            saved_ref TEXT,
            started_at REAL NOT NULL,
            closes TEXT NOT NULL,
            status_when_escalated TEXT,
            worktree TEXT,
            catch_up_ref TEXT,
            conflicts TEXT NOT NULL,
            UNIQUE (run_id, story_id)
        )""",
        """CREATE TABLE questions (
            run_id TEXT NOT NULL REFERENCES runs,
            key TEXT NOT NULL,
            text TEXT NOT NULL,
            answer TEXT,
            UNIQUE (run_id, key)
        )""",
        "CREATE INDEX progress_by_story ON progress (story_id)",
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            project_id TEXT,
            run_id TEXT REFERENCES runs,
            story_id INTEGER REFERENCES stories,
            stage TEXT NOT NULL,
            agent TEXT NOT NULL,
            agent_settings TEXT NOT NULL,
            folder TEXT NOT NULL,
            started_at REAL NOT NULL,
            ended_at REAL,
            outcome TEXT,
            reply TEXT NOT NULL DEFAULT '',
            cause TEXT NOT NULL DEFAULT '',
            incomplete INTEGER NOT NULL DEFAULT 0,
            input INTEGER NOT NULL DEFAULT 0,
            output INTEGER NOT NULL DEFAULT 0,
            cache_read INTEGER NOT NULL DEFAULT 0,
            cache_write INTEGER NOT NULL DEFAULT 0,
            estimated INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX sessions_by_run ON sessions (run_id)",
        "CREATE INDEX sessions_by_story ON sessions (story_id)",
        """CREATE TABLE ledger (
            source TEXT NOT NULL,
            request_id TEXT NOT NULL,
            session_id TEXT NOT NULL REFERENCES sessions,
            ts REAL NOT NULL,
            model TEXT NOT NULL,
            input INTEGER NOT NULL,
            output INTEGER NOT NULL,
            cache_read INTEGER NOT NULL,
            cache_write INTEGER NOT NULL,
            estimated INTEGER NOT NULL,
            own INTEGER NOT NULL DEFAULT 0,
            UNIQUE (request_id, source)
        )""",
        # Every time zone's days begin on a quarter of an hour.
        """CREATE TABLE tallies (
            session_id TEXT NOT NULL,
            quarter_hour INTEGER NOT NULL,
            model TEXT NOT NULL,
            requests INTEGER NOT NULL,
            input INTEGER NOT NULL,
            output INTEGER NOT NULL,
            cache_read INTEGER NOT NULL,
            cache_write INTEGER NOT NULL,
            PRIMARY KEY (session_id, quarter_hour, model)
        ) WITHOUT ROWID""",
        # Sessions and tallies carry totals, so that neither a cap nor a report scans the ledger.
        """CREATE TRIGGER ledger_inserted AFTER INSERT ON ledger BEGIN
            INSERT INTO tallies VALUES (
                new.session_id, CAST(new.ts / 900 AS INTEGER), new.model,
                1, new.input, new.output, new.cache_read, new.cache_write
            ) ON CONFLICT DO UPDATE SET
                requests = requests + 1,
                input = input + new.input,
                output = output + new.output,
                cache_read = cache_read + new.cache_read,
                cache_write = cache_write + new.cache_write;
            UPDATE sessions SET
                input = input + new.input,
                output = output + new.output,
                cache_read = cache_read + new.cache_read,
                cache_write = cache_write + new.cache_write,
                estimated = max(estimated, new.estimated)
            WHERE id = new.session_id;
        END""",
        """CREATE TRIGGER ledger_raised AFTER UPDATE ON ledger BEGIN
            UPDATE tallies SET
                input = input + new.input - old.input,
                output = output + new.output - old.output,
                cache_read = cache_read + new.cache_read - old.cache_read,
                cache_write = cache_write + new.cache_write - old.cache_write
            WHERE session_id = old.session_id AND model = old.model
                AND quarter_hour = CAST(old.ts / 900 AS INTEGER);
            UPDATE sessions SET
                input = input + new.input - old.input,
                output = output + new.output - old.output,
                cache_read = cache_read + new.cache_read - old.cache_read,
                cache_write = cache_write + new.cache_write - old.cache_write
            WHERE id = new.session_id;
        END""",
        """CREATE TRIGGER ledger_deleted AFTER DELETE ON ledger BEGIN
            UPDATE tallies SET
                requests = requests - 1,
                input = input - old.input,
                output = output - old.output,
                cache_read = cache_read - old.cache_read,
                cache_write = cache_write - old.cache_write
            WHERE session_id = old.session_id AND model = old.model
                AND quarter_hour = CAST(old.ts / 900 AS INTEGER);
            UPDATE sessions SET
                input = input - old.input,
                output = output - old.output,
                cache_read = cache_read - old.cache_read,
                cache_write = cache_write - old.cache_write
            WHERE id = old.session_id;
        END""",
        "CREATE INDEX own_sessions ON sessions (ended_at) WHERE run_id IS NULL",
        """CREATE TABLE bookmarks (
            path BLOB PRIMARY KEY,
            stamp TEXT NOT NULL,
            position INTEGER NOT NULL,
            checksum INTEGER NOT NULL,
            skipped INTEGER NOT NULL,
            torn INTEGER NOT NULL,
            session_id TEXT NOT NULL,
            folder TEXT NOT NULL
        )""",
        """CREATE TABLE latches (
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            project_id TEXT NOT NULL,
            cap INTEGER NOT NULL,
            PRIMARY KEY (kind, subject)
        )""",
        """CREATE TABLE journal (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            run_id TEXT REFERENCES runs,
            ts REAL NOT NULL,
            kind TEXT NOT NULL,
            title TEXT NOT NULL,
            message TEXT NOT NULL,
            fields TEXT NOT NULL,
            urgency INTEGER NOT NULL,
            shown_at REAL
        )""",
        "CREATE INDEX journal_by_run ON journal (run_id)",
        "CREATE INDEX unshown ON journal (project_id) WHERE urgency = 2 AND shown_at IS NULL",
    ),
    (
        """CREATE TABLE replies (
            run_id TEXT NOT NULL REFERENCES runs,
            call_key TEXT NOT NULL,
            step TEXT NOT NULL,
            task_id TEXT NOT NULL,
            sample INTEGER NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (run_id, call_key)
        )""",
        """CREATE TABLE holds (
            id TEXT PRIMARY KEY,
            run_id TEXT NOT NULL REFERENCES runs,
            tokens INTEGER NOT NULL
        )""",
        """CREATE TABLE nights (
            run_id TEXT PRIMARY KEY REFERENCES runs,
            project_id TEXT NOT NULL,
            number INTEGER NOT NULL,
            gate_action TEXT NOT NULL,
            baseline_score REAL,
            candidate_score REAL
        )""",
        """CREATE TABLE task_archive (
            project_id TEXT NOT NULL,
            task_id TEXT NOT NULL,
            task TEXT NOT NULL,
            UNIQUE (project_id, task_id)
        )""",
        """CREATE TABLE raised_caps (
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            setting NUMERIC NOT NULL,
            cap NUMERIC NOT NULL,
            PRIMARY KEY (scope, name)
        )""",
        "CREATE INDEX ledger_by_time ON ledger (ts) WHERE NOT own",
        "CREATE INDEX alerts ON journal (run_id) WHERE urgency > 0",
        "CREATE TABLE harvests (project_id TEXT PRIMARY KEY, until REAL NOT NULL)",
        """CREATE TABLE proposals (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run_id TEXT NOT NULL REFERENCES runs,
            project_id TEXT NOT NULL,
            kind TEXT NOT NULL,
            name TEXT NOT NULL,
            path TEXT NOT NULL,
            edits TEXT NOT NULL,
            confirmed INTEGER NOT NULL,
            state TEXT NOT NULL,
            adoption_id INTEGER REFERENCES adoptions,
            UNIQUE (run_id, path, edits)
        )""",
        """CREATE TABLE adoptions (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            root TEXT NOT NULL,
            ts REAL NOT NULL,
            state TEXT NOT NULL
        )""",
        """CREATE TABLE adopted_files (
            adoption_id INTEGER NOT NULL REFERENCES adoptions,
            path TEXT NOT NULL,
            created INTEGER NOT NULL,
            before TEXT NOT NULL,
            after TEXT NOT NULL
        )""",
    ),
    (
        # What each run and each local day has spent, so that a cap's check never sums the ledger.
        # Every price tier starts at a multiple of 8,000 tokens, so a row's requests share theirs.
        """CREATE TABLE totals (
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            model TEXT NOT NULL,
            tier INTEGER NOT NULL,
            requests INTEGER NOT NULL,
            input INTEGER NOT NULL,
            output INTEGER NOT NULL,
            cache_read INTEGER NOT NULL,
            cache_write INTEGER NOT NULL,
            estimated INTEGER NOT NULL,
            PRIMARY KEY (scope, name, model, tier)
        ) WITHOUT ROWID""",
        # A request inserted here is added to the totals, or with a sign of -1 taken from them.
        """CREATE VIEW total_changes
            (sign, session_id, ts, model, input, output, cache_read, cache_write, estimated)
            AS SELECT 0, '', 0, '', 0, 0, 0, 0, 0 WHERE 0""",
        """CREATE TRIGGER total_changed INSTEAD OF INSERT ON total_changes BEGIN
            INSERT INTO totals SELECT
                scope, name, new.model, (new.input + new.cache_read + new.cache_write - 1) / 8000,
                new.sign, new.sign * new.input, new.sign * new.output,
                new.sign * new.cache_read, new.sign * new.cache_write, new.sign * new.estimated
            FROM (
                SELECT 'day' AS scope, date(new.ts, 'unixepoch', 'localtime') AS name
                UNION ALL SELECT 'run', run_id FROM sessions WHERE id = new.session_id
            ) WHERE name NOT NULL
            ON CONFLICT DO UPDATE SET
                requests = requests + excluded.requests,
                input = input + excluded.input,
                output = output + excluded.output,
                cache_read = cache_read + excluded.cache_read,
                cache_write = cache_write + excluded.cache_write,
                estimated = estimated + excluded.estimated;
        END""",
        """CREATE TRIGGER total_added AFTER INSERT ON ledger WHEN NOT new.own BEGIN
            INSERT INTO total_changes VALUES (
                1, new.session_id, new.ts, new.model,
                new.input, new.output, new.cache_read, new.cache_write, new.estimated
            );
        END""",
        """CREATE TRIGGER total_raised AFTER UPDATE ON ledger WHEN NOT new.own BEGIN
            INSERT INTO total_changes VALUES (
                -1, old.session_id, old.ts, old.model,
                old.input, old.output, old.cache_read, old.cache_write, old.estimated
            ), (
                1, new.session_id, new.ts, new.model,
                new.input, new.output, new.cache_read, new.cache_write, new.estimated
            );
        END""",
        """INSERT INTO total_changes
            SELECT 1, session_id, ts, model, input, output, cache_read, cache_write, estimated
            FROM ledger WHERE NOT own""",
        "ALTER TABLE progress RENAME COLUMN seen_head TO unmarked_commits",
        """UPDATE progress SET unmarked_commits = CASE unmarked_commits
            WHEN restore_point THEN '' ELSE restore_point || '..' || unmarked_commits END""",
        "ALTER TABLE progress ADD COLUMN aside_ref TEXT",
        "ALTER TABLE progress ADD COLUMN carries TEXT NOT NULL DEFAULT '[]'",
    ),
)
