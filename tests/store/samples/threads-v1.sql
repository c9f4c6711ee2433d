BEGIN TRANSACTION;
CREATE TABLE toolbind_records (
            position INTEGER PRIMARY KEY,
            thread_id TEXT NOT NULL REFERENCES toolbind_threads ON DELETE CASCADE,
            record TEXT NOT NULL
        );
INSERT INTO "toolbind_records" VALUES(1,'旅行','{"v":1,"add":[{"type":"human","content":"北京天气？","id":"98db918f8112241d-0"}],"begin":"98db918f8112241d"}');
INSERT INTO "toolbind_records" VALUES(2,'旅行','{"v":1,"add":[{"type":"ai","content":"","id":"98db918f8112241d-1","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"tool_calls","repairs":[{"kind":"malformed_json","tool_call_id":"cd16f68f4","original":"{''city'': ''北京''}"}]},"tool_calls":[{"name":"get_weather","args":{"city":"北京"},"id":"cd16f68f4","type":"tool_call"}]}],"run":{"phase":"after_model","hook":0,"model_calls":1}}');
INSERT INTO "toolbind_records" VALUES(3,'旅行','{"v":1,"started":["cd16f68f4"],"run":{"phase":"tools"}}');
INSERT INTO "toolbind_records" VALUES(4,'旅行','{"v":1,"result":{"type":"tool","content":"北京：晴","name":"get_weather","id":"98db918f8112241d-2","tool_call_id":"cd16f68f4","status":"success"}}');
INSERT INTO "toolbind_records" VALUES(5,'旅行','{"v":1,"close_round":true,"run":{"phase":"before_model","hook":0,"tool_rounds":1}}');
INSERT INTO "toolbind_records" VALUES(6,'旅行','{"v":1,"add":[{"type":"ai","content":"北京晴。","id":"98db918f8112241d-3","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"stop"}}],"run":{"phase":"after_model","hook":0,"model_calls":2}}');
INSERT INTO "toolbind_records" VALUES(7,'旅行','{"v":1,"run":{"phase":"done","hook":0}}');
INSERT INTO "toolbind_records" VALUES(8,'旅行','{"v":1,"add":[{"type":"human","content":"付款","id":"e4d6765a2ab67b3f-4"}],"begin":"e4d6765a2ab67b3f"}');
INSERT INTO "toolbind_records" VALUES(9,'旅行','{"v":1,"add":[{"type":"ai","content":"","id":"e4d6765a2ab67b3f-5","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"tool_calls"},"tool_calls":[{"name":"pay","args":{"amount":5},"id":"c653f72a0","type":"tool_call"}]}],"run":{"phase":"after_model","hook":0,"model_calls":1}}');
INSERT INTO "toolbind_records" VALUES(10,'旅行','{"v":1,"run":{"phase":"paused","requests":[{"id":"c653f72a0","name":"pay","args":{"amount":5},"description":"Tool execution requires approval\n\nTool: pay\nArgs: {''amount'': 5}","allowed_decisions":["approve","edit","reject","respond"]}]}}');
CREATE TABLE toolbind_threads (id TEXT PRIMARY KEY, updated_at REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "toolbind_threads" VALUES('旅行',1.7982250830218322277e+09);
CREATE TABLE toolbind_versions (name TEXT PRIMARY KEY, version INTEGER);
INSERT INTO "toolbind_versions" VALUES('threads',1);
CREATE INDEX toolbind_records_by_thread ON toolbind_records (thread_id)
        ;
COMMIT;
