CREATE TABLE toolbind_records (
    "position" bigint NOT NULL,
    thread_id text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);
ALTER TABLE toolbind_records ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME toolbind_records_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE toolbind_threads (
    id text NOT NULL COLLATE pg_catalog."C",
    updated_at timestamp with time zone NOT NULL,
    last_write uuid NOT NULL
);
CREATE TABLE toolbind_versions (
    name text NOT NULL,
    version integer
);
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (1, '旅行', '{"v":1,"add":[{"type":"human","content":"北京天气？","id":"98db918f8112241d-0"}],"begin":"98db918f8112241d"}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (2, '旅行', '{"v":1,"add":[{"type":"ai","content":"","id":"98db918f8112241d-1","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"tool_calls","repairs":[{"kind":"malformed_json","tool_call_id":"cd16f68f4","original":"{''city'': ''北京''}"}]},"tool_calls":[{"name":"get_weather","args":{"city":"北京"},"id":"cd16f68f4","type":"tool_call"}]}],"run":{"phase":"after_model","hook":0,"model_calls":1}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (3, '旅行', '{"v":1,"started":["cd16f68f4"],"run":{"phase":"tools"}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (4, '旅行', '{"v":1,"result":{"type":"tool","content":"北京：晴","name":"get_weather","id":"98db918f8112241d-2","tool_call_id":"cd16f68f4","status":"success"}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (5, '旅行', '{"v":1,"close_round":true,"run":{"phase":"before_model","hook":0,"tool_rounds":1}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (6, '旅行', '{"v":1,"add":[{"type":"ai","content":"北京晴。","id":"98db918f8112241d-3","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"stop"}}],"run":{"phase":"after_model","hook":0,"model_calls":2}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (7, '旅行', '{"v":1,"run":{"phase":"done","hook":0}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (8, '旅行', '{"v":1,"add":[{"type":"human","content":"付款","id":"e4d6765a2ab67b3f-4"}],"begin":"e4d6765a2ab67b3f"}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (9, '旅行', '{"v":1,"add":[{"type":"ai","content":"","id":"e4d6765a2ab67b3f-5","response_metadata":{"model_provider":"scripted","model_name":"scripted","finish_reason":"tool_calls"},"tool_calls":[{"name":"pay","args":{"amount":5},"id":"c653f72a0","type":"tool_call"}]}],"run":{"phase":"after_model","hook":0,"model_calls":1}}');
INSERT INTO toolbind_records OVERRIDING SYSTEM VALUE VALUES (10, '旅行', '{"v":1,"run":{"phase":"paused","requests":[{"id":"c653f72a0","name":"pay","args":{"amount":5},"description":"Tool execution requires approval\n\nTool: pay\nArgs: {''amount'': 5}","allowed_decisions":["approve","edit","reject","respond"]}]}}');
INSERT INTO toolbind_threads VALUES ('旅行', '2026-12-29 22:06:44.424034+00', '1b4d92d4-c4d9-4428-84bc-88c018fdb638');
INSERT INTO toolbind_versions VALUES ('threads', 1);
SELECT pg_catalog.setval('toolbind_records_position_seq', 10, true);
ALTER TABLE ONLY toolbind_records
    ADD CONSTRAINT toolbind_records_pkey PRIMARY KEY (thread_id, "position");
ALTER TABLE ONLY toolbind_threads
    ADD CONSTRAINT toolbind_threads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY toolbind_versions
    ADD CONSTRAINT toolbind_versions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY toolbind_records
    ADD CONSTRAINT toolbind_records_thread_id_fkey FOREIGN KEY (thread_id) REFERENCES toolbind_threads(id) ON DELETE CASCADE;
