BEGIN TRANSACTION;
CREATE TABLE toolbind_notes (
            number INTEGER PRIMARY KEY,
            run TEXT NOT NULL REFERENCES toolbind_runs ON DELETE CASCADE,
            span TEXT NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT,
            base INTEGER,
            data TEXT NOT NULL
        , base_run TEXT REFERENCES toolbind_runs);
INSERT INTO "toolbind_notes" VALUES(1,'0b45a8b3424db0a0','0866394d8f13c86b','prompt',NULL,NULL,'["{\"tools\":[{\"name\":\"pay\",\"description\":\"Pay.\",\"parameters\":{\"type\":\"object\",\"properties\":{\"amount\":{\"type\":\"integer\"}},\"required\":[\"amount\"]}},{\"name\":\"delegate\",\"description\":\"Ask another agent.\",\"parameters\":{\"type\":\"object\",\"properties\":{\"task\":{\"type\":\"string\"}},\"required\":[\"task\"]}}],\"system\":\"简短\"}"]',NULL);
INSERT INTO "toolbind_notes" VALUES(2,'0b45a8b3424db0a0','0866394d8f13c86b','request','http://127.0.0.1:40103/v1/chat/completions',NULL,'["{\"model\":\"m\",\"tools\":[{\"type\":\"function\",\"function\":{\"name\":\"pay\",\"description\":\"Pay.\",\"parameters\":{\"type\":\"object\",\"properties\":{\"amount\":{\"type\":\"integer\"}},\"required\":[\"amount\"]}}},{\"type\":\"function\",\"function\":{\"name\":\"delegate\",\"description\":\"Ask another agent.\",\"parameters\":{\"type\":\"object\",\"properties\":{\"task\":{\"type\":\"string\"}},\"required\":[\"task\"]}}}],\"messages\":[{\"role\":\"system\",\"content\":\"简短\"},{\"role\":\"user\",\"content\":\"北京天气？\"}]}"]',NULL);
INSERT INTO "toolbind_notes" VALUES(3,'0b45a8b3424db0a0','800bea9a3d4729d2','prompt',NULL,NULL,'["{\"tools\":[],\"system\":null}"]',NULL);
INSERT INTO "toolbind_notes" VALUES(4,'0b45a8b3424db0a0','800bea9a3d4729d2','request',NULL,NULL,'["{\"messages\":[{\"type\":\"human\",\"content\":\"天气\",\"id\":\"e35e32d99ea8048d-0\"}]}"]',NULL);
INSERT INTO "toolbind_notes" VALUES(5,'0b45a8b3424db0a0','be13549c81053863','prompt',NULL,1,'[[0,303]]',NULL);
INSERT INTO "toolbind_notes" VALUES(6,'0b45a8b3424db0a0','be13549c81053863','request','http://127.0.0.1:40103/v1/chat/completions',2,'[[0,441],",{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"call_1\",\"type\":\"function\",\"function\":{\"name\":\"delegate\",\"arguments\":\"{\\\"task\\\":\\\"天气\\\"}\"}}]},{\"role\":\"tool\",\"tool_call_id\":\"call_1\",\"content\":\"晴\"}]}"]',NULL);
INSERT INTO "toolbind_notes" VALUES(7,'50fddc5523ae3335','dcdf73ac2aee8ac6','prompt',NULL,5,'[[0,303]]','0b45a8b3424db0a0');
INSERT INTO "toolbind_notes" VALUES(8,'50fddc5523ae3335','dcdf73ac2aee8ac6','request','http://127.0.0.1:40103/v1/chat/completions',6,'[[0,643],",{\"role\":\"assistant\",\"content\":\"北京晴。\"},{\"role\":\"user\",\"content\":\"付款\"}]}"]','0b45a8b3424db0a0');
INSERT INTO "toolbind_notes" VALUES(9,'50fddc5523ae3335','dcdf73ac2aee8ac6','retry',NULL,NULL,'{"attempt":1,"delay":0.0,"error":{"type":"RateLimitError","message":"127.0.0.1:40103 answered 429: slow down. Send fewer requests at once, or raise max_retries.","traceback":null}}',NULL);
INSERT INTO "toolbind_notes" VALUES(10,'50fddc5523ae3335','dcdf73ac2aee8ac6','request','http://127.0.0.1:40103/v1/chat/completions',8,'[[0,714]]',NULL);
INSERT INTO "toolbind_notes" VALUES(11,'f5c88f9f52c0eca9','49db41a24ba04ad5','prompt',NULL,7,'[[0,303]]','50fddc5523ae3335');
INSERT INTO "toolbind_notes" VALUES(12,'f5c88f9f52c0eca9','49db41a24ba04ad5','request','http://127.0.0.1:40103/v1/chat/completions',10,'[[0,712],",{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"call_2\",\"type\":\"function\",\"function\":{\"name\":\"pay\",\"arguments\":\"{\\\"amount\\\":5}\"}}]},{\"role\":\"tool\",\"tool_call_id\":\"call_2\",\"content\":\"paid 5\"}]}"]','50fddc5523ae3335');
INSERT INTO "toolbind_notes" VALUES(13,'4b5bb468aae65720','605fc3e65a9fc232','prompt',NULL,11,'[[0,303]]','f5c88f9f52c0eca9');
INSERT INTO "toolbind_notes" VALUES(14,'4b5bb468aae65720','605fc3e65a9fc232','request','http://127.0.0.1:40103/v1/chat/completions',12,'[[0,911],",{\"role\":\"assistant\",\"content\":\"已付。\"},{\"role\":\"user\",\"content\":\"再付\"}]}"]','f5c88f9f52c0eca9');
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
INSERT INTO "toolbind_runs" VALUES('0b45a8b3424db0a0','助手','旅行','北京天气？','北京晴。',1.79856657094414448738e+09,1.79856657122317910193e+09,'answer');
INSERT INTO "toolbind_runs" VALUES('50fddc5523ae3335','助手','旅行','付款',NULL,1.79856657122349286081e+09,1.79856657122837638855e+09,'paused');
INSERT INTO "toolbind_runs" VALUES('f5c88f9f52c0eca9','助手','旅行','付款','已付。',1.79856657122874760623e+09,1.79856657123066234586e+09,'answer');
INSERT INTO "toolbind_runs" VALUES('4b5bb468aae65720','助手','旅行','再付',NULL,1.79856657123101663594e+09,1.79856657123329973218e+09,'paused');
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
        , turn INTEGER);
INSERT INTO "toolbind_spans" VALUES(1,'0b45a8b3424db0a0','0b45a8b3424db0a0',NULL,'run','助手',1.79856657094414448738e+09,2.79037278000032529234e-01,0,NULL,NULL,'{"question":"北京天气？"}','{"reason":"answer","answer":"北京晴。","error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(2,'0b45a8b3424db0a0','0866394d8f13c86b','0b45a8b3424db0a0','model','m',1.7985665709448456764e+09,2.73616000999936659354e-01,0,10,5,'{"provider":"openai-compatible","stream":false,"options":{}}','{"message":{"type":"ai","content":"","id":"reply-fd96012e964a29044b59c84e","response_metadata":{"model_provider":"openai-compatible","model_name":"m","finish_reason":"tool_calls","token_usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"id":"r1"},"tool_calls":[{"name":"delegate","args":{"task":"天气"},"id":"call_1","type":"tool_call"}],"usage_metadata":{"input_tokens":10,"output_tokens":5,"total_tokens":15,"input_token_details":{"cache_read":0},"output_token_details":{"reasoning":0}}},"raw":{"id":"r1","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_1","type":"function","function":{"name":"delegate","arguments":"{\"task\": \"\\u5929\\u6c14\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}},"error":null}',85042218309180);
INSERT INTO "toolbind_spans" VALUES(3,'0b45a8b3424db0a0','f20c84ffacce9a0f','0b45a8b3424db0a0','tool','delegate',1.79856657121877288813e+09,1.01169399999889719765e-03,0,NULL,NULL,'{"call_id":"call_1","args":{"task":"天气"}}','{"result":"晴","artifact":null,"error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(4,'0b45a8b3424db0a0','ed77a2950cc13a2f','f20c84ffacce9a0f','run',NULL,1.79856657121943211558e+09,2.4459799999476672383e-04,0,NULL,NULL,'{"question":"天气"}','{"reason":"answer","answer":"晴","error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(5,'0b45a8b3424db0a0','800bea9a3d4729d2','ed77a2950cc13a2f','model','scripted',1.79856657121952366821e+09,5.62749999062361894175e-05,0,NULL,NULL,'{"provider":"scripted","stream":false,"options":{}}','{"message":{"type":"ai","content":"晴","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"stop"}},"raw":{"content":"晴","tool_calls":[],"finish_reason":"stop"},"error":null}',93986647109180);
INSERT INTO "toolbind_spans" VALUES(6,'0b45a8b3424db0a0','be13549c81053863','0b45a8b3424db0a0','model','m',1.79856657122000122067e+09,2.96628199998849595431e-03,0,10,5,'{"provider":"openai-compatible","stream":false,"options":{}}','{"message":{"type":"ai","content":"北京晴。","id":"reply-2f41523c17418dbd58250cf4","response_metadata":{"model_provider":"openai-compatible","model_name":"m","finish_reason":"stop","token_usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"id":"r1"},"usage_metadata":{"input_tokens":10,"output_tokens":5,"total_tokens":15,"input_token_details":{"cache_read":0},"output_token_details":{"reasoning":0}}},"raw":{"id":"r1","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"北京晴。"},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}},"error":null}',85042218309180);
INSERT INTO "toolbind_spans" VALUES(7,'50fddc5523ae3335','50fddc5523ae3335',NULL,'run','助手',1.79856657122349286081e+09,4.8837619999630987877e-03,0,NULL,NULL,'{"question":"付款"}','{"reason":"paused","answer":null,"error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(8,'50fddc5523ae3335','dcdf73ac2aee8ac6','50fddc5523ae3335','model','m',1.79856657122360396377e+09,4.4406419999631907558e-03,0,10,5,'{"provider":"openai-compatible","stream":false,"options":{}}','{"message":{"type":"ai","content":"","id":"reply-be0b3a7aecac17424ffd28ec","response_metadata":{"model_provider":"openai-compatible","model_name":"m","finish_reason":"tool_calls","token_usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"id":"r1"},"tool_calls":[{"name":"pay","args":{"amount":5},"id":"call_2","type":"tool_call"}],"usage_metadata":{"input_tokens":10,"output_tokens":5,"total_tokens":15,"input_token_details":{"cache_read":0},"output_token_details":{"reasoning":0}}},"raw":{"id":"r1","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_2","type":"function","function":{"name":"pay","arguments":"{\"amount\": 5}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}},"error":null}',193230836941938);
INSERT INTO "toolbind_spans" VALUES(9,'f5c88f9f52c0eca9','f5c88f9f52c0eca9',NULL,'run','助手',1.79856657122874760623e+09,1.91496399997959088068e-03,0,NULL,NULL,'{"question":""}','{"reason":"answer","answer":"已付。","error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(10,'f5c88f9f52c0eca9','b7eda2565a2c1a6c','f5c88f9f52c0eca9','tool','pay',1.7985665712288451195e+09,1.37216999974043574184e-04,0,NULL,NULL,'{"call_id":"call_2","args":{"amount":5}}','{"result":"paid 5","artifact":null,"error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(11,'f5c88f9f52c0eca9','49db41a24ba04ad5','f5c88f9f52c0eca9','model','m',1.79856657122917604446e+09,1.3235880001047917176e-03,0,10,5,'{"provider":"openai-compatible","stream":false,"options":{}}','{"message":{"type":"ai","content":"已付。","id":"reply-90faaa4f646ec3dbb0bd1b00","response_metadata":{"model_provider":"openai-compatible","model_name":"m","finish_reason":"stop","token_usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"id":"r1"},"usage_metadata":{"input_tokens":10,"output_tokens":5,"total_tokens":15,"input_token_details":{"cache_read":0},"output_token_details":{"reasoning":0}}},"raw":{"id":"r1","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"已付。"},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}},"error":null}',193230836941938);
INSERT INTO "toolbind_spans" VALUES(12,'4b5bb468aae65720','4b5bb468aae65720',NULL,'run','助手',1.79856657123101663594e+09,2.28288400001019908813e-03,0,NULL,NULL,'{"question":"再付"}','{"reason":"paused","answer":null,"error":null}',NULL);
INSERT INTO "toolbind_spans" VALUES(13,'4b5bb468aae65720','605fc3e65a9fc232','4b5bb468aae65720','model','m',1.79856657123112130165e+09,1.9225580000465924968e-03,0,10,5,'{"provider":"openai-compatible","stream":false,"options":{}}','{"message":{"type":"ai","content":"","id":"reply-7c46336ad29f24e7d1118c78","response_metadata":{"model_provider":"openai-compatible","model_name":"m","finish_reason":"tool_calls","token_usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"id":"r1"},"tool_calls":[{"name":"pay","args":{"amount":50},"id":"call_3","type":"tool_call"}],"usage_metadata":{"input_tokens":10,"output_tokens":5,"total_tokens":15,"input_token_details":{"cache_read":0},"output_token_details":{"reasoning":0}}},"raw":{"id":"r1","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_3","type":"function","function":{"name":"pay","arguments":"{\"amount\": 50}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15}},"error":null}',38521351363373);
CREATE TABLE toolbind_versions (name TEXT PRIMARY KEY, version INTEGER);
INSERT INTO "toolbind_versions" VALUES('traces',2);
CREATE INDEX toolbind_runs_by_start ON toolbind_runs (started);
CREATE INDEX toolbind_runs_by_thread ON toolbind_runs (thread_id);
CREATE INDEX toolbind_spans_by_run ON toolbind_spans (run);
CREATE INDEX toolbind_notes_by_run ON toolbind_notes (run)
        ;
CREATE INDEX toolbind_spans_by_turn ON toolbind_spans (turn) WHERE turn IS NOT NULL;
CREATE INDEX toolbind_notes_by_base_run ON toolbind_notes (base_run) WHERE base_run IS NOT NULL
        ;
COMMIT;
