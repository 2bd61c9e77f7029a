BEGIN TRANSACTION;
CREATE TABLE alerts (
    id BIGINT PRIMARY KEY,
    subscription BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT,
    opened_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    ended_at BIGINT,
    -- 1 while it is open or something about it remains to be told.
    live BIGINT NOT NULL,
    acknowledged BIGINT NOT NULL,
    event BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "alerts" VALUES(3771087137976352769,3771087137921826817,3771087137500299265,'v','','a',1798194474209,'open',NULL,1,0,3771087137976353793,'{"r":4208644106,"d":{"e":[3771087137976353793,26],"v":[["load","9"]]},"h":{"c":["ch_38ncqrpbc0001"],"at":"2026-12-25T10:27:54.209Z"},"l":true}');
INSERT INTO "alerts" VALUES(3771087137976354817,3771087137921826817,3771087137500299265,'v','','b',1798194474209,'open',NULL,1,0,3771087137976355841,'{"r":4208644106,"d":{"e":[3771087137976355841,26],"v":[["load","9"]]},"h":{"c":["ch_38ncqrpbc0001"],"at":"2026-12-25T10:27:54.209Z"},"l":true}');
CREATE TABLE backlog (id BIGINT PRIMARY KEY, view TEXT NOT NULL, scope TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
INSERT INTO "catalog" VALUES(3771087137435287553,1,1798194473951,'{"view":{"id":3771087137435287553,"name":"xsieve","owner":null,"configured":true,"spec":{"description":"The broker''s own sources, scopes and channels","mode":"snapshot","split":"/xsieve/*","key":"concat(name(), '' '', @name)","remove":null,"namespaces":{},"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"readers":[],"writers":[]},"since":1,"created_at":"2026-12-25T10:27:53.951Z"}}');
INSERT INTO "catalog" VALUES(3771087137500299265,5,1798194474135,'{"user":{"id":"usr_38ncqrnzw0001","name":"admin","role":"admin","profile":{"interval":"0s","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-25T10:27:53.982Z"}}');
INSERT INTO "catalog" VALUES(3771087137743568897,3,1798194474098,'{"user":{"id":"usr_38ncqrp740001","name":"ada","role":"subscriber","profile":{"interval":"5m","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-25T10:27:54.098Z"}}');
INSERT INTO "catalog" VALUES(3771087137787609089,4,1798194474119,'{"view":{"id":3771087137787609089,"name":"v","owner":"usr_38ncqrnzw0001","configured":false,"spec":{"description":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"namespaces":{},"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"readers":null,"writers":[]},"since":4,"created_at":"2026-12-25T10:27:54.119Z"}}');
INSERT INTO "catalog" VALUES(3771087137886175233,6,1798194474167,'{"channel":{"id":"ch_38ncqrpbc0001","user":"usr_38ncqrnzw0001","spec":{"kind":"feed","address":"","name":null,"format":null,"max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"zXT3J0Yi58da7gszkgpBsyjdpFF8QhynmaABO-klFwo","retiring":null,"created_at":"2026-12-25T10:27:54.166Z"}}');
INSERT INTO "catalog" VALUES(3771087137921826817,7,1798194474183,'{"subscription":{"id":"sub_38ncqrpce0001","owner":"usr_38ncqrnzw0001","spec":{"kind":"xpath","name":"Load","view":"v","xpath":"//h[@load > 5]","channels":["ch_38ncqrpbc0001"],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":7,"created_at":"2026-12-25T10:27:54.183Z"}}');
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO "counters" VALUES('catalog',7);
INSERT INTO "counters" VALUES('starts',1);
INSERT INTO "counters" VALUES('alive_at',1798194474311);
CREATE TABLE deliveries (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id BIGINT NOT NULL UNIQUE,
    channel BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    items BIGINT NOT NULL,
    log TEXT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "deliveries" VALUES(1,3771087138012004353,3771087137886175233,3771087137500299265,'report','delivered',1798194474226,2,'{"attempts":[{"at":"2026-12-25T10:27:54.24Z","outcome":"delivered","reply":"in the feed"}],"retries":0}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33386E63717270636530303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D32355431303A32373A35342E3230395A222C22616C657274223A22616C5F33386E63717270653230303031222C226B6579223A2261222C2264657461696C73223A7B2265223A5B333737313038373133373937363335333739332C32365D2C2276223A5B5B226C6F6164222C2239225D5D7D7D7D2C7B22737562736372697074696F6E223A227375625F33386E63717270636530303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D32355431303A32373A35342E3230395A222C22616C657274223A22616C5F33386E63717270653230323031222C226B6579223A2262222C2264657461696C73223A7B2265223A5B333737313038373133373937363335353834312C32365D2C2276223A5B5B226C6F6164222C2239225D5D7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F33386E63717270636530303031223A7B226964223A227375625F33386E63717270636530303031222C226E616D65223A224C6F6164222C227374617465223A226D617463686564222C226F70656E223A327D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D');
CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
INSERT INTO "events" VALUES(3771087137976353793,1798194474209,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C2F633E');
INSERT INTO "events" VALUES(3771087137976355841,1798194474209,X'003C633E3C68206E3D226222206C6F61643D2239222F3E3C2F633E');
CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "history" VALUES(3771087137789706241,'xsieve','',1798194474120,19,X'003C7873696576653E0A3C2F7873696576653E');
INSERT INTO "history" VALUES(3771087137976356865,'v','',1798194474209,46,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C68206E3D226222206C6F61643D2239222F3E3C2F633E');
CREATE TABLE lanes (
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT,
    waiting_since BIGINT NOT NULL,
    reported_at BIGINT,
    PRIMARY KEY (channel, lane)
);
INSERT INTO "lanes" VALUES(3771087137886175233,0,1,NULL,1798194474226,1798194474226);
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);
INSERT INTO "mentions" VALUES(3771087137921826817,3771087138012004353,3771087137976352769,3771087137976354817);
CREATE TABLE migrations (number BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
CREATE TABLE notices (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    subscription BIGINT NOT NULL,
    at BIGINT NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE outlets (channel BIGINT PRIMARY KEY, due_at BIGINT, fence BIGINT NOT NULL, leased BIGINT NOT NULL, failure TEXT);
INSERT INTO "outlets" VALUES(3771087137886175233,NULL,1,0,NULL);
CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT);
CREATE TABLE records (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (view, scope, key)
);
CREATE TABLE replies (key TEXT PRIMARY KEY, at BIGINT NOT NULL, digest TEXT NOT NULL, reply TEXT NOT NULL);
CREATE TABLE scopes (
    view TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT,
    -- Publication time, moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL,
    -- A snapshot's current state, in `history`.
    latest BIGINT,
    data TEXT NOT NULL,
    PRIMARY KEY (view, name)
);
INSERT INTO "scopes" VALUES('xsieve','',3771087137789707265,NULL,1798194474120,3771087137789706241,'{"reviewed":3,"rule":3172785906,"published_at":"2026-12-25T10:27:54.12Z","digest":"JqKUcuGqaoyFAn33V9hmd1JMqyGNGy5jcxckEUPydAA","records":0,"publications":1,"first_published_at":"2026-12-25T10:27:54.12Z","stale":false,"told_stale":{},"over_budget":[]}');
INSERT INTO "scopes" VALUES('v','',3771087137976357889,1798208874209,1798194474209,3771087137976356865,'{"reviewed":7,"rule":4208644106,"published_at":"2026-12-25T10:27:54.209Z","digest":"zogUkm8-ZqJ_Rdpi1B7vKls4hTXWzXewfHJrYGlk1yk","records":2,"publications":1,"first_published_at":"2026-12-25T10:27:54.209Z","stale":false,"told_stale":{},"over_budget":[]}');
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "secrets" VALUES('links','udcQKNnkRqFXsVtpryNBPWJFNrEbADdmiuuRBQXJawQ');
CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('hWhwb3xtgv6l8CEHsD66gD3pZtN3LVgYQA4deZG1jUc',3771087137743569921,3771087137743568897,'api',NULL,'{"id":"tok_38ncqrp740101","name":"first","view":null,"scope":null,"created_at":"2026-12-25T10:27:54.098Z","expires_at":null}');
CREATE TABLE view_versions (view TEXT PRIMARY KEY, version BIGINT NOT NULL);
INSERT INTO "view_versions" VALUES('xsieve',1);
INSERT INTO "view_versions" VALUES('v',7);
CREATE INDEX catalog_by_version ON catalog (version);
CREATE INDEX tokens_by_owner ON tokens (owner, id);
CREATE INDEX scopes_by_due ON scopes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX history_by_view ON history (view, at);
CREATE INDEX alerts_by_owner ON alerts (owner, state, id);
CREATE INDEX alerts_by_subscription ON alerts (subscription, state, id);
CREATE INDEX alerts_by_scope ON alerts (view, scope) WHERE live = 1;
CREATE INDEX notices_by_lane ON notices (channel, lane);
CREATE INDEX lanes_by_due ON lanes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_channel ON deliveries (channel, state, sequence);
CREATE INDEX deliveries_by_owner ON deliveries (owner, sequence);
CREATE INDEX outlets_by_due ON outlets (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX throttles_by_key ON throttles (key, until);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('notices',1);
INSERT INTO "sqlite_sequence" VALUES('deliveries',1);
COMMIT;
