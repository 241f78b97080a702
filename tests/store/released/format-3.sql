BEGIN TRANSACTION;
CREATE TABLE adopted_files (
            adoption_id INTEGER NOT NULL REFERENCES adoptions,
            path TEXT NOT NULL,
            created INTEGER NOT NULL,
            before TEXT NOT NULL,
            after TEXT NOT NULL
        );
CREATE TABLE adoptions (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            root TEXT NOT NULL,
            ts REAL NOT NULL,
            state TEXT NOT NULL
        );
CREATE TABLE bookmarks (
            path BLOB PRIMARY KEY,
            stamp TEXT NOT NULL,
            position INTEGER NOT NULL,
            checksum INTEGER NOT NULL,
            skipped INTEGER NOT NULL,
            torn INTEGER NOT NULL,
            session_id TEXT NOT NULL,
            folder TEXT NOT NULL
        , has_usage INTEGER NOT NULL DEFAULT 1, context TEXT NOT NULL DEFAULT '');
CREATE TABLE comparisons (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            digest TEXT NOT NULL,
            frozen TEXT NOT NULL,
            created_at REAL NOT NULL,
            UNIQUE (project_id, digest)
        );
CREATE TABLE export_series (
            metric TEXT NOT NULL,
            attributes TEXT NOT NULL,
            started_at REAL NOT NULL,
            counted INTEGER NOT NULL,
            published INTEGER NOT NULL,
            rose_at REAL NOT NULL,
            is_sent INTEGER NOT NULL,
            PRIMARY KEY (metric, attributes)
        ) WITHOUT ROWID;
CREATE TABLE exported_sessions (
            id TEXT PRIMARY KEY,
            tokens INTEGER NOT NULL,
            usage TEXT NOT NULL
        );
CREATE TABLE exporter (
            instance_id TEXT PRIMARY KEY,
            resource TEXT NOT NULL,
            collector TEXT NOT NULL,
            counted_at REAL,
            succeeded_at REAL,
            failed_at REAL,
            failure TEXT NOT NULL
        );
CREATE TABLE harvests (project_id TEXT PRIMARY KEY, until REAL NOT NULL);
CREATE TABLE holds (
            id TEXT PRIMARY KEY,
            run_id TEXT NOT NULL REFERENCES runs,
            tokens INTEGER NOT NULL
        );
CREATE TABLE journal (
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
        );
INSERT INTO "journal" VALUES(1,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236795.9946156,'run-start','run 20261225-221315-a1c8 started','a night on 4 tasks','{}',0,NULL);
INSERT INTO "journal" VALUES(2,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236798.8110573,'warning','warning','max_tokens_per_night (1,200) is unlikely to buy one proposal, which takes about 2,703 weighted tokens. `tallow night --estimate` gives the cost of each step.','{}',0,NULL);
INSERT INTO "journal" VALUES(3,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236798.8160045,'night-step','step: consolidation','','{"step": "consolidation"}',0,NULL);
INSERT INTO "journal" VALUES(4,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236798.886637,'night-step','step: skill edits','','{"step": "skill edits"}',0,NULL);
INSERT INTO "journal" VALUES(5,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236798.9033704,'night-budget-reached','night token budget reached','1,292 of 1,200 weighted tokens (1,292 raw); steps that do not fit in max_tokens_per_night are skipped','{"weighted": 1292, "total": 1292, "budget": 1200, "estimated": false}',2,NULL);
INSERT INTO "journal" VALUES(6,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236798.9892728,'night-end','report written','/data/runs/20261225-221315-a1c8/report.md','{"gate_action": "accept_new_best", "budget_stopped": true}',0,NULL);
INSERT INTO "journal" VALUES(7,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236799.0079927,'proposal-ready','night 1 has a proposal','edits to tallow-learned','{"files": ["tallow-learned"]}',2,NULL);
INSERT INTO "journal" VALUES(8,'7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',1798236799.0222504,'run-finished','run finished','The edits improved the validation tasks (0.000 to 0.500, not confirmed)','{"reason": "The edits improved the validation tasks (0.000 to 0.500, not confirmed)"}',0,NULL);
INSERT INTO "journal" VALUES(9,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236799.3868454,'run-start','run 20261225-221319-cce0 started','2 to do in tasks.md','{}',0,NULL);
INSERT INTO "journal" VALUES(10,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236799.5661442,'story-start','story started: T001','Add the first thing','{"story": "T001"}',0,NULL);
INSERT INTO "journal" VALUES(11,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236799.6216636,'session-start','develop session started: T001','','{"story": "T001", "session": "1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb", "stage": "develop", "agent": "command"}',0,NULL);
INSERT INTO "journal" VALUES(12,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236799.9356699,'session-end','develop session completed: T001','100 weighted tokens (100 raw)','{"story": "T001", "session": "1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb", "stage": "develop", "status": "completed", "weighted": 100, "total": 100, "incomplete": false}',0,NULL);
INSERT INTO "journal" VALUES(13,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236800.1686032,'verify-passed','verified: T001','','{"story": "T001"}',0,NULL);
INSERT INTO "journal" VALUES(14,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236800.2611823,'session-start','review session started: T001','','{"story": "T001", "session": "9b998aee-fe91-44dc-acaa-6e29015713b3", "stage": "review", "agent": "command"}',0,NULL);
INSERT INTO "journal" VALUES(15,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236800.6243739,'session-end','review session completed: T001','10 weighted tokens (10 raw)','{"story": "T001", "session": "9b998aee-fe91-44dc-acaa-6e29015713b3", "stage": "review", "status": "completed", "weighted": 10, "total": 10, "incomplete": false}',0,NULL);
INSERT INTO "journal" VALUES(16,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236800.6331952,'review-approved','review approved: T001','','{"story": "T001"}',0,NULL);
INSERT INTO "journal" VALUES(17,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236800.8712487,'story-done','story done: T001','committed 136ec775','{"story": "T001", "commit": "136ec7753e222a7964da7eabc643f4b707628244"}',0,NULL);
INSERT INTO "journal" VALUES(18,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236800.9734864,'story-start','story started: T002','Add the second thing','{"story": "T002"}',0,NULL);
INSERT INTO "journal" VALUES(19,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236801.0374651,'session-start','develop session started: T002','','{"story": "T002", "session": "91d821ff-cc80-45ba-8f2e-7dcb6643f14f", "stage": "develop", "agent": "command"}',0,NULL);
INSERT INTO "journal" VALUES(20,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236801.3494844,'token-budget-exceeded','story token budget exceeded: T002','1,685 of 1,000 weighted tokens (7,985 raw); advisory: story continues. For a hard stop, set max_tokens_per_run.','{"story": "T002", "session": "91d821ff-cc80-45ba-8f2e-7dcb6643f14f", "weighted": 1685, "total": 7985, "budget": 1000, "estimated": false}',2,NULL);
INSERT INTO "journal" VALUES(21,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236801.3956728,'session-end','develop session completed: T002','1,685 weighted tokens (7,985 raw)','{"story": "T002", "session": "91d821ff-cc80-45ba-8f2e-7dcb6643f14f", "stage": "develop", "status": "completed", "weighted": 1685, "total": 7985, "incomplete": false}',0,NULL);
INSERT INTO "journal" VALUES(22,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236801.4111972,'story-escalated','story escalated: T002','which port?','{"story": "T002", "reason": "which port?"}',1,NULL);
INSERT INTO "journal" VALUES(23,'7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1798236801.4203949,'run-paused','run paused','T002 needs you: which port?','{"reason": "T002 needs you: which port?"}',2,NULL);
CREATE TABLE latches (
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            project_id TEXT NOT NULL,
            cap INTEGER NOT NULL,
            PRIMARY KEY (kind, subject)
        );
INSERT INTO "latches" VALUES('night-budget-reached','20261225-221315-a1c8','7945a10d5be34f3ea21a92961e6df455',1200);
INSERT INTO "latches" VALUES('token-budget-exceeded','2','7945a10d5be34f3ea21a92961e6df455',1000);
CREATE TABLE ledger (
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
            own INTEGER NOT NULL DEFAULT 0, provider TEXT NOT NULL DEFAULT '', fast NUMERIC NOT NULL DEFAULT 0, us_only NUMERIC NOT NULL DEFAULT 0, cache_write_1h NUMERIC NOT NULL DEFAULT 0, web_searches NUMERIC NOT NULL DEFAULT 0, own_usd NUMERIC NOT NULL DEFAULT 0, has_own_cost INTEGER AS (own_usd > 0), tier INTEGER AS (CASE WHEN request_id GLOB 'unlogged:*' THEN 32000 WHEN input + cache_read + cache_write <= 32000 THEN 32000 WHEN input + cache_read + cache_write <= 100000 THEN 100000 WHEN input + cache_read + cache_write <= 128000 THEN 128000 WHEN input + cache_read + cache_write <= 199999 THEN 199999 WHEN input + cache_read + cache_write <= 200000 THEN 200000 WHEN input + cache_read + cache_write <= 256000 THEN 256000 WHEN input + cache_read + cache_write <= 272000 THEN 272000 WHEN input + cache_read + cache_write <= 400000 THEN 400000 WHEN input + cache_read + cache_write <= 500000 THEN 500000 WHEN input + cache_read + cache_write <= 512000 THEN 512000 WHEN input + cache_read + cache_write <= 524288 THEN 524288 WHEN input + cache_read + cache_write <= 1000000 THEN 1000000 ELSE 1000000000 END),
            UNIQUE (request_id, source)
        );
INSERT INTO "ledger" VALUES('openai','9d6994ed304a4a5f9beb39c992831a76','20261225-221315-a1c8/consolidation',1798236798.8508716,'target',73,148,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('openai','f9381a80abc34a09a622fcc64484629c','20261225-221315-a1c8/consolidation',1798236798.8628008,'target',73,148,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('openai','31e884ce985949c5929460e5fa8f022f','20261225-221315-a1c8/consolidation',1798236798.8679583,'target',73,148,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('openai','87c25fef7df44a1fb2f35fe89a588401','20261225-221315-a1c8/consolidation',1798236798.873214,'target',73,148,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('openai','2c54aa767c8d45e699fd5b19d3847306','20261225-221315-a1c8/skill edits',1798236798.9023681,'optimizer',378,30,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('openai','673e7358e06b430b887727c0c7573211','20261225-221315-a1c8/skill edits',1798236798.9301164,'target',126,149,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('openai','6c9e0fe389104c649154e88c86484f9a','20261225-221315-a1c8/skill edits',1798236798.9407206,'target',126,148,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('command:1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb:1','0','1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb',1798236799.8747554,'',100,0,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('command:9b998aee-fe91-44dc-acaa-6e29015713b3:1','0','9b998aee-fe91-44dc-acaa-6e29015713b3',1798236800.5623162,'',10,0,0,0,0,0,'',0,0,0,0,0);
INSERT INTO "ledger" VALUES('command:91d821ff-cc80-45ba-8f2e-7dcb6643f14f:1','0','91d821ff-cc80-45ba-8f2e-7dcb6643f14f',1798236801.347729,'',900,80,7000,5,0,0,'',0,0,0,0,0);
CREATE TABLE nights (
            run_id TEXT PRIMARY KEY REFERENCES runs,
            project_id TEXT NOT NULL,
            number INTEGER NOT NULL,
            gate_action TEXT NOT NULL,
            baseline_score REAL,
            candidate_score REAL
        );
INSERT INTO "nights" VALUES('20261225-221315-a1c8','7945a10d5be34f3ea21a92961e6df455',1,'accept_new_best',0.0,0.5);
CREATE TABLE offered_tasks (
            project_id TEXT NOT NULL,
            path TEXT NOT NULL,
            task_id TEXT NOT NULL,
            is_withheld INTEGER NOT NULL,
            PRIMARY KEY (project_id, path, task_id)
        ) WITHOUT ROWID;
CREATE TABLE outdated_sessions (id TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "outdated_sessions" VALUES('1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb',1798236800.9348257);
INSERT INTO "outdated_sessions" VALUES('20261225-221315-a1c8/consolidation',1798236799.8827789);
INSERT INTO "outdated_sessions" VALUES('20261225-221315-a1c8/skill edits',1798236799.9478698);
INSERT INTO "outdated_sessions" VALUES('91d821ff-cc80-45ba-8f2e-7dcb6643f14f',1798236802.3949661);
INSERT INTO "outdated_sessions" VALUES('9b998aee-fe91-44dc-acaa-6e29015713b3',1798236801.623709);
CREATE TABLE pending_edits (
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
        );
CREATE TABLE progress (
            run_id TEXT NOT NULL REFERENCES runs,
            story_id INTEGER NOT NULL REFERENCES stories,
            title TEXT NOT NULL,
            text TEXT NOT NULL,
            written_status TEXT NOT NULL,
            branch TEXT NOT NULL,
            baseline TEXT NOT NULL,
            restore_point TEXT NOT NULL,
            unmarked_commits TEXT NOT NULL,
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
            conflicts TEXT NOT NULL, aside_ref TEXT, carries TEXT NOT NULL DEFAULT '[]',
            UNIQUE (run_id, story_id)
        );
INSERT INTO "progress" VALUES('20261225-221319-cce0',1,'Add the first thing','## Tasks

- [ ] T001 Add the first thing','[ ]','main','f5d8529839955f51264f0848c600b72ddff47162','f5d8529839955f51264f0848c600b72ddff47162','','done',0,0,'','',NULL,'7d5ff5d6417ff37958cbf70ba2fecd1be93eccdf','136ec7753e222a7964da7eabc643f4b707628244',NULL,1798236799.5635426,'[]',NULL,NULL,NULL,'[]',NULL,'[]');
INSERT INTO "progress" VALUES('20261225-221319-cce0',2,'Add the second thing','## Tasks

- [ ] T002 Add the second thing','[ ]','main','136ec7753e222a7964da7eabc643f4b707628244','136ec7753e222a7964da7eabc643f4b707628244','','escalated',0,0,'','which port?',NULL,NULL,NULL,NULL,1798236800.9725068,'[]','[ ]',NULL,NULL,'[]',NULL,'[]');
CREATE TABLE proposals (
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
        );
INSERT INTO "proposals" VALUES(1,'20261225-221315-a1c8','7945a10d5be34f3ea21a92961e6df455','skill','tallow-learned','.claude/skills/tallow-learned/SKILL.md','[{"op": "add", "content": "End every release note with the word SHIPPED.", "anchor": "", "rationale": "It was missing."}]',0,'pending',NULL);
CREATE TABLE questions (
            run_id TEXT NOT NULL REFERENCES runs,
            key TEXT NOT NULL,
            text TEXT NOT NULL,
            answer TEXT,
            UNIQUE (run_id, key)
        );
INSERT INTO "questions" VALUES('20261225-221319-cce0','T002','which port?',NULL);
CREATE TABLE quotes (
            owner TEXT NOT NULL,
            quoted_model TEXT NOT NULL,
            usd REAL NOT NULL,
            relative_cost REAL NOT NULL,
            PRIMARY KEY (owner, quoted_model)
        ) WITHOUT ROWID;
CREATE TABLE raised_caps (
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            setting NUMERIC NOT NULL,
            cap NUMERIC NOT NULL,
            PRIMARY KEY (scope, name)
        );
CREATE TABLE replies (
            run_id TEXT NOT NULL REFERENCES runs,
            call_key TEXT NOT NULL,
            step TEXT NOT NULL,
            task_id TEXT NOT NULL,
            sample INTEGER NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (run_id, call_key)
        );
INSERT INTO "replies" VALUES('20261225-221315-a1c8','7a99700aa6509493','consolidation','t3',0,'Ticket 3. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. Done.');
INSERT INTO "replies" VALUES('20261225-221315-a1c8','0472b365c58f597c','consolidation','t1',0,'Ticket 1. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. Done.');
INSERT INTO "replies" VALUES('20261225-221315-a1c8','16ce541c92b70040','consolidation','t2',0,'Ticket 2. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. Done.');
INSERT INTO "replies" VALUES('20261225-221315-a1c8','dd1433bfd461b883','consolidation','t0',0,'Ticket 0. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. Done.');
INSERT INTO "replies" VALUES('20261225-221315-a1c8','e8b9fc806db64971','skill edits','',0,'{"edits": [{"op": "add", "content": "End every release note with the word SHIPPED.", "rationale": "It was missing."}]}');
INSERT INTO "replies" VALUES('20261225-221315-a1c8','52e098c4a0bdb10d','skill edits','t2',0,'Ticket 2. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. SHIPPED');
INSERT INTO "replies" VALUES('20261225-221315-a1c8','95c704d196c44049','skill edits','t3',0,'Ticket 3. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. The change is small, it is covered by tests, and it needs no migration. Done.');
CREATE TABLE runs (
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
        );
INSERT INTO "runs" VALUES('20261225-221315-a1c8','7945a10d5be34f3ea21a92961e6df455','night','/project','finished','The edits improved the validation tasks (0.000 to 0.500, not confirmed)',27663,0,1798236795.9883642,1798236799.0253265,0.1,'{"limits":{"max_tokens_per_story":1000,"max_tokens_per_session":4000000,"session_budget_mode":"warn","session_budget_grace_s":240.0,"max_tokens_per_night":1200,"night_budget_mode":"step","max_tokens_per_run":0,"max_tokens_per_day":0,"max_usd_per_run":0.0,"max_usd_per_day":0.0,"cache_read_weight":0.1,"max_dev_attempts":2,"max_review_cycles":3,"session_timeout_min":90.0,"stall_timeout_min":15.0,"resume_at_reset":false},"stories":{"backlog":null,"verify":["true"],"verify_timeout_min":30.0,"review":true,"pause_after":"never","isolation":"none","parallel":1,"worktree_seed":[]},"agent":{"name":"command","command":["python3","-I","-S","scripted_agent.py","script"],"model":null,"sandbox":true,"args":[],"review":{"name":null,"command":null,"model":null,"sandbox":null,"args":null},"triage":{"name":null,"command":null,"model":null,"sandbox":null,"args":null}},"night":{"tasks":null,"concurrency":8,"evolve_skill":true,"evolve_memory":true,"edit_budget":4,"max_learned_chars":4000,"preferences":"","dream_rollouts":1,"recall_k":0,"gate_mode":"on","gate_metric":"mixed","gate_mixed_weight":0.5,"gate_no_regression":false,"val_fraction":0.34,"test_fraction":0.0,"seed":42,"target_skill_path":".claude/skills/tallow-learned/SKILL.md","managed_skill_name":"tallow-learned","multi_skill_fanout":false,"skill_roots":[],"auto_adopt":false,"lookback_hours":72.0,"max_sessions_per_night":120,"max_tasks_per_night":40,"llm_mine":true,"evidence_log":true,"evidence_max_chars":4000,"model":{"backend":"openai","name":"target","base_url":"http://127.0.0.1:43407/v1"},"optimizer":{"name":"optimizer"}},"usage":{"watch":true},"prices":[]}','{"dry_run": false}');
INSERT INTO "runs" VALUES('20261225-221319-cce0','7945a10d5be34f3ea21a92961e6df455','stories','/project','paused','T002 needs you: which port?',27752,0,1798236799.3856356,1798236801.4246719,0.1,'{"limits":{"max_tokens_per_story":1000,"max_tokens_per_session":4000000,"session_budget_mode":"warn","session_budget_grace_s":240.0,"max_tokens_per_night":1200,"night_budget_mode":"step","max_tokens_per_run":0,"max_tokens_per_day":0,"max_usd_per_run":0.0,"max_usd_per_day":0.0,"cache_read_weight":0.1,"max_dev_attempts":2,"max_review_cycles":3,"session_timeout_min":90.0,"stall_timeout_min":15.0,"resume_at_reset":false},"stories":{"backlog":null,"verify":["true"],"verify_timeout_min":30.0,"review":true,"pause_after":"never","isolation":"none","parallel":1,"worktree_seed":[]},"agent":{"name":"command","command":["python3","-I","-S","scripted_agent.py","script"],"model":null,"sandbox":true,"args":[],"review":{"name":null,"command":null,"model":null,"sandbox":null,"args":null},"triage":{"name":null,"command":null,"model":null,"sandbox":null,"args":null}},"night":{"tasks":null,"concurrency":8,"evolve_skill":true,"evolve_memory":true,"edit_budget":4,"max_learned_chars":4000,"preferences":"","dream_rollouts":1,"recall_k":0,"gate_mode":"on","gate_metric":"mixed","gate_mixed_weight":0.5,"gate_no_regression":false,"val_fraction":0.34,"test_fraction":0.0,"seed":42,"target_skill_path":".claude/skills/tallow-learned/SKILL.md","managed_skill_name":"tallow-learned","multi_skill_fanout":false,"skill_roots":[],"auto_adopt":false,"lookback_hours":72.0,"max_sessions_per_night":120,"max_tasks_per_night":40,"llm_mine":true,"evidence_log":true,"evidence_max_chars":4000,"model":{"backend":"openai","name":"target","base_url":"http://127.0.0.1:43407/v1"},"optimizer":{"name":"optimizer"}},"usage":{"watch":true},"prices":[]}','{"backlog": "tasks.md", "selection": {"story": null, "epic": null, "max_stories": null}}');
CREATE TABLE sessions (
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
        );
INSERT INTO "sessions" VALUES('20261225-221315-a1c8/consolidation','7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',NULL,'consolidation','openai/target','{}','',1798236798.8156865,1798236798.8827789,'completed','','',0,292,592,0,0,0);
INSERT INTO "sessions" VALUES('20261225-221315-a1c8/skill edits','7945a10d5be34f3ea21a92961e6df455','20261225-221315-a1c8',NULL,'skill edits','openai/target','{}','',1798236798.8865178,1798236798.9478698,'completed','','',0,630,327,0,0,0);
INSERT INTO "sessions" VALUES('1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb','7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1,'develop','command','{"name":"command","command":["python3","-I","-S","scripted_agent.py","script"],"model":null,"sandbox":true,"args":[]}','sessions/T001-1-1-develop',1798236799.5955868,1798236799.9348257,'completed','','',0,100,0,0,0,0);
INSERT INTO "sessions" VALUES('9b998aee-fe91-44dc-acaa-6e29015713b3','7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',1,'review','command','{"name":"command","command":["python3","-I","-S","scripted_agent.py","script"],"model":null,"sandbox":true,"args":[]}','sessions/T001-1-2-review',1798236800.1859098,1798236800.623709,'completed','{"verdict": "approve", "findings": []}','',0,10,0,0,0,0);
INSERT INTO "sessions" VALUES('91d821ff-cc80-45ba-8f2e-7dcb6643f14f','7945a10d5be34f3ea21a92961e6df455','20261225-221319-cce0',2,'develop','command','{"name":"command","command":["python3","-I","-S","scripted_agent.py","script"],"model":null,"sandbox":true,"args":[]}','sessions/T002-2-1-develop',1798236801.0204513,1798236801.3949661,'completed','BLOCKED: which port?','',0,900,80,7000,5,0);
CREATE TABLE stories (
            id INTEGER PRIMARY KEY,
            project_id TEXT NOT NULL,
            backlog TEXT NOT NULL,
            key TEXT NOT NULL,
            raised_cap INTEGER,
            UNIQUE (project_id, backlog, key)
        );
INSERT INTO "stories" VALUES(1,'7945a10d5be34f3ea21a92961e6df455','tasks.md','T001',NULL);
INSERT INTO "stories" VALUES(2,'7945a10d5be34f3ea21a92961e6df455','tasks.md','T002',NULL);
CREATE TABLE subscriptions (
            project_id TEXT NOT NULL,
            receiver TEXT NOT NULL,
            scope TEXT NOT NULL,
            heard_id INTEGER NOT NULL,
            failing INTEGER NOT NULL,
            PRIMARY KEY (project_id, receiver, scope)
        ) WITHOUT ROWID;
CREATE TABLE tallies (
            session_id TEXT, quarter_hour INTEGER, model TEXT, provider TEXT,
            fast INTEGER, us_only INTEGER, tier INTEGER, has_own_cost INTEGER,
            requests NUMERIC NOT NULL, input NUMERIC NOT NULL, output NUMERIC NOT NULL, cache_read NUMERIC NOT NULL, cache_write NUMERIC NOT NULL, cache_write_1h NUMERIC NOT NULL, web_searches NUMERIC NOT NULL, own_usd NUMERIC NOT NULL, estimated NUMERIC NOT NULL,
            PRIMARY KEY (session_id, quarter_hour, model, provider, fast, us_only, tier, has_own_cost)
        ) WITHOUT ROWID;
INSERT INTO "tallies" VALUES('1f736cff-98cb-4a04-9b7a-5fe42fe9a5bb',1998040,'','',0,0,32000,0,1,100,0,0,0,0,0,0,0);
INSERT INTO "tallies" VALUES('20261225-221315-a1c8/consolidation',1998040,'target','',0,0,32000,0,4,292,592,0,0,0,0,0,0);
INSERT INTO "tallies" VALUES('20261225-221315-a1c8/skill edits',1998040,'optimizer','',0,0,32000,0,1,378,30,0,0,0,0,0,0);
INSERT INTO "tallies" VALUES('20261225-221315-a1c8/skill edits',1998040,'target','',0,0,32000,0,2,252,297,0,0,0,0,0,0);
INSERT INTO "tallies" VALUES('91d821ff-cc80-45ba-8f2e-7dcb6643f14f',1998040,'','',0,0,32000,0,1,900,80,7000,5,0,0,0,0);
INSERT INTO "tallies" VALUES('9b998aee-fe91-44dc-acaa-6e29015713b3',1998040,'','',0,0,32000,0,1,10,0,0,0,0,0,0,0);
CREATE TABLE task_archive (
            project_id TEXT NOT NULL,
            task_id TEXT NOT NULL,
            task TEXT NOT NULL,
            UNIQUE (project_id, task_id)
        );
INSERT INTO "task_archive" VALUES('7945a10d5be34f3ea21a92961e6df455','t0','{"id": "t0", "intent": "Write up ticket 0 [fam:a] for the team.", "context_excerpt": "", "system": "", "reference_kind": "rule", "reference": "", "judge": {"kind": "rule", "checks": [{"op": "contains", "arg": "SHIPPED"}]}, "tags": [], "source_sessions": [], "split": "train", "origin": "real", "derived_from": "", "skill_hint": ""}');
INSERT INTO "task_archive" VALUES('7945a10d5be34f3ea21a92961e6df455','t1','{"id": "t1", "intent": "Write up ticket 1 [fam:b] for the team.", "context_excerpt": "", "system": "", "reference_kind": "rule", "reference": "", "judge": {"kind": "rule", "checks": [{"op": "contains", "arg": "RESOLVED"}]}, "tags": [], "source_sessions": [], "split": "train", "origin": "real", "derived_from": "", "skill_hint": ""}');
INSERT INTO "task_archive" VALUES('7945a10d5be34f3ea21a92961e6df455','t2','{"id": "t2", "intent": "Write up ticket 2 [fam:a] for the team.", "context_excerpt": "", "system": "", "reference_kind": "rule", "reference": "", "judge": {"kind": "rule", "checks": [{"op": "contains", "arg": "SHIPPED"}]}, "tags": [], "source_sessions": [], "split": "val", "origin": "real", "derived_from": "", "skill_hint": ""}');
INSERT INTO "task_archive" VALUES('7945a10d5be34f3ea21a92961e6df455','t3','{"id": "t3", "intent": "Write up ticket 3 [fam:b] for the team.", "context_excerpt": "", "system": "", "reference_kind": "rule", "reference": "", "judge": {"kind": "rule", "checks": [{"op": "contains", "arg": "RESOLVED"}]}, "tags": [], "source_sessions": [], "split": "val", "origin": "real", "derived_from": "", "skill_hint": ""}');
CREATE TABLE templates (
            run_id TEXT NOT NULL REFERENCES runs,
            stage TEXT NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (run_id, stage)
        );
CREATE TABLE totals (
            scope TEXT, name TEXT, utc_day INTEGER, model TEXT, provider TEXT,
            fast INTEGER, us_only INTEGER, tier INTEGER, has_own_cost INTEGER,
            requests NUMERIC NOT NULL, input NUMERIC NOT NULL, output NUMERIC NOT NULL, cache_read NUMERIC NOT NULL, cache_write NUMERIC NOT NULL, cache_write_1h NUMERIC NOT NULL, web_searches NUMERIC NOT NULL, own_usd NUMERIC NOT NULL, estimated NUMERIC NOT NULL,
            PRIMARY KEY (scope, name, utc_day, model, provider, fast, us_only, tier, has_own_cost)
        ) WITHOUT ROWID;
INSERT INTO "totals" VALUES('day','1998040',20812,'','',0,0,32000,0,3,1010,80,7000,5,0,0,0,0);
INSERT INTO "totals" VALUES('day','1998040',20812,'optimizer','',0,0,32000,0,1,378,30,0,0,0,0,0,0);
INSERT INTO "totals" VALUES('day','1998040',20812,'target','',0,0,32000,0,6,544,889,0,0,0,0,0,0);
INSERT INTO "totals" VALUES('run','20261225-221315-a1c8',20812,'optimizer','',0,0,32000,0,1,378,30,0,0,0,0,0,0);
INSERT INTO "totals" VALUES('run','20261225-221315-a1c8',20812,'target','',0,0,32000,0,6,544,889,0,0,0,0,0,0);
INSERT INTO "totals" VALUES('run','20261225-221319-cce0',20812,'','',0,0,32000,0,3,1010,80,7000,5,0,0,0,0);
CREATE TABLE trials (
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
        );
CREATE INDEX runs_by_project ON runs (project_id, started_at);
CREATE INDEX progress_by_story ON progress (story_id);
CREATE INDEX sessions_by_run ON sessions (run_id);
CREATE INDEX sessions_by_story ON sessions (story_id);
CREATE INDEX own_sessions ON sessions (ended_at) WHERE run_id IS NULL;
CREATE INDEX journal_by_run ON journal (run_id);
CREATE INDEX unshown ON journal (project_id) WHERE urgency = 2 AND shown_at IS NULL;
CREATE INDEX ledger_by_time ON ledger (ts) WHERE NOT own;
CREATE INDEX alerts ON journal (run_id) WHERE urgency > 0;
CREATE TRIGGER sessions_on_insert AFTER INSERT ON ledger BEGIN
                UPDATE sessions SET
                    input = input + new.input, output = output + new.output, cache_read = cache_read + new.cache_read, cache_write = cache_write + new.cache_write,
                    estimated = max(estimated, new.estimated)
                WHERE id = new.session_id;
            END;
CREATE TRIGGER sessions_on_update AFTER UPDATE ON ledger BEGIN
                UPDATE sessions SET
                    input = input + new.input - old.input, output = output + new.output - old.output, cache_read = cache_read + new.cache_read - old.cache_read, cache_write = cache_write + new.cache_write - old.cache_write,
                    estimated = max(estimated, new.estimated)
                WHERE id = new.session_id;
            END;
CREATE TRIGGER sessions_on_delete AFTER DELETE ON ledger BEGIN
                UPDATE sessions SET
                    input = input - old.input, output = output - old.output, cache_read = cache_read - old.cache_read, cache_write = cache_write - old.cache_write,
                    estimated = max(estimated, old.estimated)
                WHERE id = old.session_id;
            END;
CREATE TRIGGER tallies_on_insert AFTER INSERT ON ledger
            WHEN TRUE BEGIN INSERT INTO tallies VALUES (new.session_id, CAST(new.ts / 900 AS INTEGER), new.model, new.provider, new.fast, new.us_only, new.tier, new.has_own_cost, 1, new.input, new.output, new.cache_read, new.cache_write, new.cache_write_1h, new.web_searches, new.own_usd, new.estimated) ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated; END;
CREATE TRIGGER tallies_on_update AFTER UPDATE ON ledger
            WHEN TRUE BEGIN INSERT INTO tallies VALUES (old.session_id, CAST(old.ts / 900 AS INTEGER), old.model, old.provider, old.fast, old.us_only, old.tier, old.has_own_cost, -1, -old.input, -old.output, -old.cache_read, -old.cache_write, -old.cache_write_1h, -old.web_searches, -old.own_usd, -old.estimated) ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated;INSERT INTO tallies VALUES (new.session_id, CAST(new.ts / 900 AS INTEGER), new.model, new.provider, new.fast, new.us_only, new.tier, new.has_own_cost, 1, new.input, new.output, new.cache_read, new.cache_write, new.cache_write_1h, new.web_searches, new.own_usd, new.estimated) ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated; END;
CREATE TRIGGER tallies_on_delete AFTER DELETE ON ledger
            WHEN TRUE BEGIN INSERT INTO tallies VALUES (old.session_id, CAST(old.ts / 900 AS INTEGER), old.model, old.provider, old.fast, old.us_only, old.tier, old.has_own_cost, -1, -old.input, -old.output, -old.cache_read, -old.cache_write, -old.cache_write_1h, -old.web_searches, -old.own_usd, -old.estimated) ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated; END;
CREATE TRIGGER totals_on_insert AFTER INSERT ON ledger
            WHEN NOT new.own BEGIN INSERT INTO totals SELECT column1, iif(column1 = 'run', run_id, CAST(new.ts / 900 AS INTEGER)), CAST(new.ts / 86400 AS INTEGER), new.model, new.provider, new.fast, new.us_only, new.tier, new.has_own_cost, 1, new.input, new.output, new.cache_read, new.cache_write, new.cache_write_1h, new.web_searches, new.own_usd, new.estimated FROM sessions AS s, (VALUES ('run'), ('day')) WHERE NOT new.own AND s.id = new.session_id AND run_id NOT NULL ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated; END;
CREATE TRIGGER totals_on_update AFTER UPDATE ON ledger
            WHEN NOT new.own BEGIN INSERT INTO totals SELECT column1, iif(column1 = 'run', run_id, CAST(old.ts / 900 AS INTEGER)), CAST(old.ts / 86400 AS INTEGER), old.model, old.provider, old.fast, old.us_only, old.tier, old.has_own_cost, -1, -old.input, -old.output, -old.cache_read, -old.cache_write, -old.cache_write_1h, -old.web_searches, -old.own_usd, -old.estimated FROM sessions AS s, (VALUES ('run'), ('day')) WHERE NOT old.own AND s.id = old.session_id AND run_id NOT NULL ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated;INSERT INTO totals SELECT column1, iif(column1 = 'run', run_id, CAST(new.ts / 900 AS INTEGER)), CAST(new.ts / 86400 AS INTEGER), new.model, new.provider, new.fast, new.us_only, new.tier, new.has_own_cost, 1, new.input, new.output, new.cache_read, new.cache_write, new.cache_write_1h, new.web_searches, new.own_usd, new.estimated FROM sessions AS s, (VALUES ('run'), ('day')) WHERE NOT new.own AND s.id = new.session_id AND run_id NOT NULL ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated; END;
CREATE TRIGGER totals_on_delete AFTER DELETE ON ledger
            WHEN NOT old.own BEGIN INSERT INTO totals SELECT column1, iif(column1 = 'run', run_id, CAST(old.ts / 900 AS INTEGER)), CAST(old.ts / 86400 AS INTEGER), old.model, old.provider, old.fast, old.us_only, old.tier, old.has_own_cost, -1, -old.input, -old.output, -old.cache_read, -old.cache_write, -old.cache_write_1h, -old.web_searches, -old.own_usd, -old.estimated FROM sessions AS s, (VALUES ('run'), ('day')) WHERE NOT old.own AND s.id = old.session_id AND run_id NOT NULL ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write, cache_write_1h = cache_write_1h + excluded.cache_write_1h, web_searches = web_searches + excluded.web_searches, own_usd = own_usd + excluded.own_usd, estimated = estimated + excluded.estimated; END;
CREATE INDEX trials_by_comparison ON trials (comparison_id);
CREATE INDEX open_trials ON trials (session_id) WHERE state = 'open';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('proposals',1);
COMMIT;
PRAGMA user_version = 3;
