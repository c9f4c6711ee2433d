CREATE TABLE toolbind_items (
    namespace text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL,
    fields text NOT NULL,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    ttl_seconds double precision,
    expires_at double precision,
    origin text,
    vectors bytea
);
CREATE TABLE toolbind_versions (
    name text NOT NULL,
    version integer
);
INSERT INTO toolbind_items VALUES ('用户.ann.', 'food', '{"text":"火锅"}', 'null', 1798582002.4885173, 1798582002.4885173, NULL, NULL, '["", 2, ["$"]]', '\x0000803f00000000');
INSERT INTO toolbind_items VALUES ('用户.', 'count', '{"n":1}', 'false', 1798582002.6923993, 1798582002.6923993, NULL, NULL, NULL, NULL);
INSERT INTO toolbind_versions VALUES ('items', 1);
ALTER TABLE ONLY toolbind_items
    ADD CONSTRAINT toolbind_items_pkey PRIMARY KEY (namespace, key);
ALTER TABLE ONLY toolbind_versions
    ADD CONSTRAINT toolbind_versions_pkey PRIMARY KEY (name);
CREATE INDEX toolbind_items_by_expiry ON toolbind_items USING btree (expires_at) WHERE (expires_at IS NOT NULL);
