"""The schema. A released migration is never edited: append another."""

# What format 3 sums the ledger by and into. These belong to its migration, and are as fixed.
_TIER_ENDS_3 = (
    *(32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000),
    *(400_000, 500_000, 512_000, 524_288, 1_000_000),
)
_PRICED_BY_3 = ("model", "provider", "fast", "us_only", "tier", "has_own_cost")
_COUNTERS_3 = ("input", "output", "cache_read", "cache_write")
_SUMS_3 = (*_COUNTERS_3, "cache_write_1h", "web_searches", "own_usd", "estimated")


def _summary_3(table: str, keys: dict[str, str], source: str = "") -> tuple[str, ...]:
    """Return the statements that make a table of sums of the ledger, fill it and keep it true.

    `keys` has each key's declaration and its SQL, in which {0} is a row of the ledger. A table
    with a `source` to join sums only Tallow's runs, and has the row's session as `s`.
    """
    is_counted = "NOT {0}.own" if source else "TRUE"
    condition = (
        f"{is_counted} AND s.id = {{0}}.session_id AND run_id NOT NULL" if source else "TRUE"
    )
    names = ", ".join([*(key.split()[0] for key in keys), *_PRICED_BY_3])
    labels = ", ".join([*keys.values(), *(f"{{0}}.{name}" for name in _PRICED_BY_3)])
    additions = ", ".join(f"{name} = {name} + excluded.{name}" for name in ("requests", *_SUMS_3))

    def add(row: str, sign: str, tables: str = source) -> str:
        amounts = ", ".join(f"{sign}{row}.{name}" for name in _SUMS_3)
        values = f"{labels}, {sign}1, {amounts}"
        rows = (
            f"SELECT {values} FROM {tables} WHERE {condition}" if tables else f"VALUES ({values})"
        )
        return f"INSERT INTO {table} {rows} ON CONFLICT DO UPDATE SET {additions};".format(row)

    return (
        f"""CREATE TABLE {table} (
            {", ".join(keys)}, model TEXT, provider TEXT,
            {", ".join(f"{name} INTEGER" for name in _PRICED_BY_3[2:])},
            {", ".join(f"{name} NUMERIC NOT NULL" for name in ("requests", *_SUMS_3))},
            PRIMARY KEY ({names})
        ) WITHOUT ROWID""",
        add("ledger", "", f"ledger, {source}" if source else "ledger"),
        *(
            f"""CREATE TRIGGER {table}_on_{event.lower()} AFTER {event} ON ledger
            WHEN {is_counted.format(row)} BEGIN {body} END"""
            for event, row, body in (
                ("INSERT", "new", add("new", "")),
                ("UPDATE", "new", add("old", "-") + add("new", "")),
                ("DELETE", "old", add("old", "-")),
            )
        ),
    )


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
        "ALTER TABLE ledger ADD COLUMN provider TEXT NOT NULL DEFAULT ''",
        *(
            f"ALTER TABLE ledger ADD COLUMN {name} NUMERIC NOT NULL DEFAULT 0"
            for name in ("fast", "us_only", "cache_write_1h", "web_searches", "own_usd")
        ),
        "ALTER TABLE ledger ADD COLUMN has_own_cost INTEGER AS (own_usd > 0)",
        # A request's tier is the next length of prompt at which some model's price changes.
        "ALTER TABLE ledger ADD COLUMN tier INTEGER AS (CASE "
        # The rest of an agent's closing totals sums many prompts, and is no long one.
        + f"WHEN request_id GLOB 'unlogged:*' THEN {_TIER_ENDS_3[0]} "
        + "".join(f"WHEN input + cache_read + cache_write <= {n} THEN {n} " for n in _TIER_ENDS_3)
        + "ELSE 1000000000 END)",
        *(f"DROP TRIGGER ledger_{event}" for event in ("inserted", "raised", "deleted")),
        *(
            f"""CREATE TRIGGER sessions_on_{event.lower()} AFTER {event} ON ledger BEGIN
                UPDATE sessions SET
                    {", ".join(f"{name} = {name} {change.format(name)}" for name in _COUNTERS_3)},
                    estimated = max(estimated, {row}.estimated)
                WHERE id = {row}.session_id;
            END"""
            for event, row, change in (
                ("INSERT", "new", "+ new.{0}"),
                ("UPDATE", "new", "+ new.{0} - old.{0}"),
                ("DELETE", "old", "- old.{0}"),
            )
        ),
        "DROP TABLE tallies",
        *_summary_3(
            "tallies",
            {
                "session_id TEXT": "{0}.session_id",
                "quarter_hour INTEGER": "CAST({0}.ts / 900 AS INTEGER)",
            },
        ),
        # What each run has spent, and all runs in each quarter of an hour, so that a cap's check
        # never sums the ledger. A day is a range of those, whatever the reader's time zone.
        *_summary_3(
            "totals",
            {
                "scope TEXT": "column1",
                "name TEXT": "iif(column1 = 'run', run_id, CAST({0}.ts / 900 AS INTEGER))",
                "utc_day INTEGER": "CAST({0}.ts / 86400 AS INTEGER)",
            },
            "sessions AS s, (VALUES ('run'), ('day'))",
        ),
        # An agent's running total of its own cost. The owner is a session, a run or 'day'.
        """CREATE TABLE quotes (
            owner TEXT NOT NULL,
            quoted_model TEXT NOT NULL,
            usd REAL NOT NULL,
            relative_cost REAL NOT NULL,
            PRIMARY KEY (owner, quoted_model)
        ) WITHOUT ROWID""",
        "ALTER TABLE progress RENAME COLUMN seen_head TO unmarked_commits",
        """UPDATE progress SET unmarked_commits = CASE unmarked_commits
            WHEN restore_point THEN '' ELSE restore_point || '..' || unmarked_commits END""",
        "ALTER TABLE bookmarks ADD COLUMN has_usage INTEGER NOT NULL DEFAULT 1",
        # Every log is read again, as more of it is now counted.
        "DELETE FROM bookmarks",
        "ALTER TABLE bookmarks ADD COLUMN context TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE outdated_sessions (id TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID",
        """INSERT INTO outdated_sessions
            SELECT id, 1 + coalesce(ended_at, strftime('%s', 'now')) FROM sessions""",
        "ALTER TABLE progress ADD COLUMN aside_ref TEXT",
        "ALTER TABLE progress ADD COLUMN carries TEXT NOT NULL DEFAULT '[]'",
        """CREATE TABLE subscriptions (
            project_id TEXT NOT NULL,
            receiver TEXT NOT NULL,
            scope TEXT NOT NULL,
            heard_id INTEGER NOT NULL,
            failing INTEGER NOT NULL,
            PRIMARY KEY (project_id, receiver, scope)
        ) WITHOUT ROWID""",
        """CREATE TABLE templates (
            run_id TEXT NOT NULL REFERENCES runs,
            stage TEXT NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (run_id, stage)
        )""",
        """CREATE TABLE exporter (
            instance_id TEXT PRIMARY KEY,
            resource TEXT NOT NULL,
            collector TEXT NOT NULL,
            counted_at REAL,
            succeeded_at REAL,
            failed_at REAL,
            failure TEXT NOT NULL
        )""",
        """CREATE TABLE exported_sessions (
            id TEXT PRIMARY KEY,
            tokens INTEGER NOT NULL,
            usage TEXT NOT NULL
        )""",
        """CREATE TABLE export_series (
            metric TEXT NOT NULL,
            attributes TEXT NOT NULL,
            started_at REAL NOT NULL,
            counted INTEGER NOT NULL,
            published INTEGER NOT NULL,
            rose_at REAL NOT NULL,
            is_sent INTEGER NOT NULL,
            PRIMARY KEY (metric, attributes)
        ) WITHOUT ROWID""",
        """CREATE TABLE comparisons (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            digest TEXT NOT NULL,
            frozen TEXT NOT NULL,
            created_at REAL NOT NULL,
            UNIQUE (project_id, digest)
        )""",
        """CREATE TABLE trials (
            session_id TEXT PRIMARY KEY REFERENCES sessions,
            comparison_id INTEGER NOT NULL REFERENCES comparisons,
            task INTEGER NOT NULL,
            pair INTEGER NOT NULL,
            arm TEXT NOT NULL,
            state TEXT NOT NULL,
            reason TEXT NOT NULL DEFAULT '',
            tokens INTEGER,
            usd REAL,
            opened_skill INTEGER
        )""",
        "CREATE INDEX trials_by_comparison ON trials (comparison_id)",
        "CREATE INDEX open_trials ON trials (session_id) WHERE state = 'open'",
        """CREATE TABLE offered_tasks (
            project_id TEXT NOT NULL,
            path TEXT NOT NULL,
            task_id TEXT NOT NULL,
            is_withheld INTEGER NOT NULL,
            PRIMARY KEY (project_id, path, task_id)
        ) WITHOUT ROWID""",
        """CREATE TABLE pending_edits (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            run_id TEXT NOT NULL REFERENCES runs,
            summary TEXT NOT NULL,
            changes TEXT NOT NULL,
            taught_by TEXT NOT NULL,
            source TEXT NOT NULL,
            comparison_id INTEGER NOT NULL REFERENCES comparisons,
            state TEXT NOT NULL,
            ended_by TEXT REFERENCES runs
        )""",
    ),
)
