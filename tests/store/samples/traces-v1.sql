BEGIN TRANSACTION;
CREATE TABLE toolbind_notes (
            number INTEGER PRIMARY KEY,
            run TEXT NOT NULL REFERENCES toolbind_runs ON DELETE CASCADE,
            span TEXT NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT,
            base INTEGER,
            data TEXT NOT NULL
        );
INSERT INTO "toolbind_notes" VALUES(1,'0c123c3433c8cc36','6599e01a8a259afb','prompt',NULL,NULL,'["{\"tools\":[{\"name\":\"get_weather\",\"description\":\"查询天气。\",\"parameters\":{\"type\":\"object\",\"properties\":{\"city\":{\"type\":\"string\"}},\"required\":[\"city\"]}},{\"name\":\"pay\",\"description\":\"Pay.\",\"parameters\":{\"type\":\"object\",\"properties\":{\"amount\":{\"type\":\"integer\"}},\"required\":[\"amount\"]}}],\"system\":\"简短\"}"]');
INSERT INTO "toolbind_notes" VALUES(2,'0c123c3433c8cc36','6599e01a8a259afb','request',NULL,NULL,'["{\"messages\":[{\"type\":\"system\",\"content\":\"简短\"},{\"type\":\"human\",\"content\":\"北京天气？\",\"id\":\"98db918f8112241d-0\"}]}"]');
INSERT INTO "toolbind_notes" VALUES(3,'0c123c3433c8cc36','6599e01a8a259afb','repair','get_weather',NULL,'{"kind":"malformed_json","tool_call_id":"cd16f68f4","original":"{''city'': ''北京''}"}');
INSERT INTO "toolbind_notes" VALUES(4,'0c123c3433c8cc36','9ce6f1a8900b0cae','prompt',NULL,1,'[[0,293]]');
INSERT INTO "toolbind_notes" VALUES(5,'0c123c3433c8cc36','9ce6f1a8900b0cae','request',NULL,2,'[[0,106],",{\"type\":\"ai\",\"content\":\"\",\"id\":\"98db918f8112241d-1\",\"response_metadata\":{\"model_provider\":\"scripted\",\"model_name\":\"scripted\",\"finish_reason\":\"tool_calls\",\"repairs\":[{\"kind\":\"malformed_json\",\"tool_call_id\":\"cd16f68f4\",\"original\":\"{''city'': ''北京''}\"}]},\"tool_calls\":[{\"name\":\"get_weather\",\"args\":{\"city\":\"北京\"},\"id\":\"cd16f68f4\",\"type\":\"tool_call\"}]},{\"type\":\"tool\",\"content\":\"北京：晴\",\"name\":\"get_weather\",\"id\":\"98db918f8112241d-2\",\"tool_call_id\":\"cd16f68f4\",\"status\":\"success\"}]}"]');
CREATE TABLE toolbind_runs (
            id TEXT PRIMARY KEY,
            name TEXT,
            thread_id TEXT,
            question TEXT,
            answer TEXT,
            started REAL NOT NULL,
            ended REAL,
            reason TEXT
        );
INSERT INTO "toolbind_runs" VALUES('0c123c3433c8cc36',NULL,'旅行','北京天气？','北京晴。',1.79822508298921728137e+09,1.79822508301792240137e+09,'answer');
CREATE TABLE toolbind_spans (
            number INTEGER PRIMARY KEY,
            run TEXT NOT NULL REFERENCES toolbind_runs ON DELETE CASCADE,
            id TEXT NOT NULL,
            parent TEXT,
            kind TEXT NOT NULL,
            name TEXT,
            started REAL NOT NULL,
            seconds REAL,
            failed INTEGER NOT NULL DEFAULT 0,
            input_tokens INTEGER,
            output_tokens INTEGER,
            input TEXT NOT NULL,
            output TEXT
        );
INSERT INTO "toolbind_spans" VALUES(1,'0c123c3433c8cc36','0c123c3433c8cc36',NULL,'run',NULL,1.79822508298921728137e+09,2.87049260000458161812e-02,0,NULL,NULL,'{"question":"北京天气？"}','{"reason":"answer","answer":"北京晴。","error":null}');
INSERT INTO "toolbind_spans" VALUES(2,'0c123c3433c8cc36','6599e01a8a259afb','0c123c3433c8cc36','model','scripted',1.79822508299145436289e+09,1.57475299999987328192e-02,0,NULL,NULL,'{"provider":"scripted","stream":false,"options":{}}','{"message":{"type":"ai","content":"","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"tool_calls","repairs":[{"kind":"malformed_json","tool_call_id":"cd16f68f4","original":"{''city'': ''北京''}"}]},"tool_calls":[{"name":"get_weather","args":{"city":"北京"},"id":"cd16f68f4","type":"tool_call"}]},"raw":{"content":"","tool_calls":[{"id":"cd16f68f4","name":"get_weather","arguments":"{''city'': ''北京''}"}],"finish_reason":"tool_calls"},"error":null}');
INSERT INTO "toolbind_spans" VALUES(3,'0c123c3433c8cc36','451f629899f5f2b8','0c123c3433c8cc36','tool','get_weather',1.79822508301212763783e+09,1.70990999993136938428e-03,0,NULL,NULL,'{"call_id":"cd16f68f4","args":{"city":"北京"}}','{"result":"北京：晴","artifact":null,"error":null}');
INSERT INTO "toolbind_spans" VALUES(4,'0c123c3433c8cc36','9ce6f1a8900b0cae','0c123c3433c8cc36','model','scripted',1.79822508301581525805e+09,6.11909999861382e-05,0,NULL,NULL,'{"provider":"scripted","stream":false,"options":{}}','{"message":{"type":"ai","content":"北京晴。","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"stop"}},"raw":{"content":"北京晴。","tool_calls":[],"finish_reason":"stop"},"error":null}');
CREATE TABLE toolbind_versions (name TEXT PRIMARY KEY, version INTEGER);
INSERT INTO "toolbind_versions" VALUES('traces',1);
CREATE INDEX toolbind_runs_by_start ON toolbind_runs (started);
CREATE INDEX toolbind_runs_by_thread ON toolbind_runs (thread_id);
CREATE INDEX toolbind_spans_by_run ON toolbind_spans (run);
CREATE INDEX toolbind_notes_by_run ON toolbind_notes (run)
        ;
COMMIT;
