BEGIN TRANSACTION;
CREATE TABLE toolbind_items (
            namespace TEXT NOT NULL,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            fields TEXT NOT NULL,
            created_at REAL NOT NULL,
            updated_at REAL NOT NULL,
            ttl_seconds REAL,
            expires_at REAL,
            origin TEXT,
            vectors BLOB,
            PRIMARY KEY (namespace, key)
        );
INSERT INTO "toolbind_items" VALUES('用户.ann.','food','{"text":"火锅"}','null',1.79858199080267691614e+09,1.79858199080267691614e+09,NULL,NULL,'["", 2, ["$"]]',X'0000803F00000000');
INSERT INTO "toolbind_items" VALUES('用户.','count','{"n":1}','false',1.79858199082376241681e+09,1.79858199082376241681e+09,NULL,NULL,NULL,NULL);
CREATE TABLE toolbind_versions (name TEXT PRIMARY KEY, version INTEGER);
INSERT INTO "toolbind_versions" VALUES('items',1);
CREATE INDEX toolbind_items_by_expiry ON toolbind_items (expires_at) WHERE expires_at IS NOT NULL
        ;
COMMIT;
