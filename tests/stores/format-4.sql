BEGIN TRANSACTION;
CREATE TABLE "alerts" (
    id INTEGER PRIMARY KEY,
    subscription BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT,
    opened_at BIGINT NOT NULL,
    -- From 0 to 4: open, restored, gone, cancelled and occurred.
    state BIGINT NOT NULL,
    ended_at BIGINT,
    -- 1 while it is open or something about it remains to be told.
    live BIGINT NOT NULL,
    acknowledged BIGINT NOT NULL,
    event BIGINT,
    -- The version of its scope that last changed it.
    version BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "alerts" VALUES(3772116346414825473,3772116346398048257,3772116346307870721,'v','','a',1798685239036,0,NULL,1,0,3772116346414826497,3772116346414829569,X'01008AA0EBD60F01829080F89BF59FD9681A0001046C6F61640139000000000000000101828080DC9BF59FD96800F89BF59FD9680000000001');
INSERT INTO "alerts" VALUES(3772116346414827521,3772116346398048257,3772116346307870721,'v','','b',1798685239036,0,NULL,1,0,3772116346414826497,3772116346414829569,X'01008AA0EBD60F01829080F89BF59FD9681A0101046C6F61640139000000000000000101828080DC9BF59FD96800F89BF59FD9680000000001');
INSERT INTO "alerts" VALUES(3772116346509197313,3772116346492420097,3772116346307870721,'jobs','',NULL,1798685239081,4,1798685239081,0,0,3772116346509198337,3772116346509200385,X'0100ADF3C3C70901829080D29CF59FD9680D0001016D06756E7365656E000106756E7365656E0000000000000000');
INSERT INTO "alerts" VALUES(3772116346567917569,3772116346492420097,3772116346307870721,'jobs','',NULL,1798685239109,4,1798685239109,0,0,3772116346567918593,3772116346567921665,X'0100ADF3C3C709018290808A9DF59FD9680D0001016D066265666F72650001066265666F72650000000000000000');
INSERT INTO "alerts" VALUES(3772116346567919617,3772116346536460289,3772116346307870721,'jobs','',NULL,1798685239109,4,1798685239109,0,0,3772116346567918593,3772116346567921665,X'0100ADF3C3C709018290808A9DF59FD9680D0001016D066265666F726500000000000000000000');
CREATE TABLE audit (sequence INTEGER PRIMARY KEY AUTOINCREMENT, at BIGINT NOT NULL, actor TEXT, act TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES(1,1798685238983,NULL,'view.put','xsieve','readers: []; writers: []');
INSERT INTO "audit" VALUES(2,1798685238985,NULL,'user.create','admin','admin');
INSERT INTO "audit" VALUES(3,1798685239001,'admin','user.create','ada','subscriber');
INSERT INTO "audit" VALUES(4,1798685239009,'admin','view.put','v','readers: all users; writers: []');
INSERT INTO "audit" VALUES(5,1798685239047,'admin','table.create','T','');
INSERT INTO "audit" VALUES(6,1798685239079,'admin','view.put','jobs','readers: all users; writers: []');
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
INSERT INTO "catalog" VALUES(3772116346303676417,1,1798685238983,'{"view":{"id":3772116346303676417,"name":"xsieve","owner":null,"configured":true,"spec":{"description":"The broker''s own sources, scopes and channels","recipe":null,"mode":"snapshot","split":"/xsieve/*","key":"concat(name(), '' '', @name)","remove":null,"replaces":null,"expires":null,"refuse":null,"namespaces":{},"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":[],"writers":[]},"since":1,"created_at":"2026-12-31T02:47:18.983Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772116346307870721,5,1798685239015,'{"user":{"id":"usr_38p9ztkcj0001","name":"admin","role":"admin","profile":{"interval":"0s","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-31T02:47:18.985Z"}}');
INSERT INTO "catalog" VALUES(3772116346341425153,3,1798685239001,'{"user":{"id":"usr_38p9ztkdj0001","name":"ada","role":"subscriber","profile":{"interval":"5m","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-31T02:47:19.001Z"}}');
INSERT INTO "catalog" VALUES(3772116346358202369,4,1798685239009,'{"view":{"id":3772116346358202369,"name":"v","owner":"usr_38p9ztkcj0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"replaces":null,"expires":null,"refuse":null,"namespaces":{},"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":4,"created_at":"2026-12-31T02:47:19.009Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772116346385465345,6,1798685239022,'{"channel":{"id":"ch_38p9ztkew0001","user":"usr_38p9ztkcj0001","spec":{"kind":"feed","address":"","name":null,"format":null,"max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"UXh_CGNmxccKfL49Dfw8JmZwZKJCg1_4bSlhwXwrKH4","retiring":null,"created_at":"2026-12-31T02:47:19.022Z"}}');
INSERT INTO "catalog" VALUES(3772116346398048257,7,1798685239028,'{"subscription":{"id":"sub_38p9ztkf80001","owner":"usr_38p9ztkcj0001","spec":{"kind":"xpath","name":"Load","view":"v","xpath":"//h[@load > 5]","channels":["ch_38p9ztkew0001"],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":7,"created_at":"2026-12-31T02:47:19.028Z"}}');
INSERT INTO "catalog" VALUES(3772116346492420097,8,1798685239073,'{"subscription":{"id":"sub_38p9ztkj20001","owner":"usr_38p9ztkcj0001","spec":{"kind":"wsn","name":"SOAP: jobs","view":"jobs","xpath":"/*","channels":["ch_38p9ztkj20101"],"team":null,"namespaces":{},"strict":true,"scopes":null,"notify":["matched","changed"],"key":null,"watch":".","clear":null,"message":null,"remind_after":null,"for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"soap":{"topic":{"namespace":"","path":"jobs"},"topics":null,"paused":false,"ends_at":null},"builder":null},"since":8,"created_at":"2026-12-31T02:47:19.073Z"}}');
INSERT INTO "catalog" VALUES(3772116346492421121,8,1798685239073,'{"channel":{"id":"ch_38p9ztkj20101","user":"usr_38p9ztkcj0001","spec":{"kind":"wsn","address":"pullpoint:49ef4ffee8a358adc5c8865fc2e12aff","name":null,"format":"soap1.1","max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"whsec_qRLZ1oIB/OhER06NJ0bD3Zm8le7M7jcINlCzrmnzL1o=","retiring":null,"consumer":{"is_raw":false,"parameters":""},"created_at":"2026-12-31T02:47:19.073Z"}}');
INSERT INTO "catalog" VALUES(3772116346505003009,9,1798685239079,'{"view":{"id":3772116346505003009,"name":"jobs","owner":"usr_38p9ztkcj0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":null,"key":null,"remove":null,"replaces":null,"expires":null,"refuse":null,"namespaces":{},"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":9,"created_at":"2026-12-31T02:47:19.079Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772116346536460289,10,1798685239094,'{"subscription":{"id":"sub_38p9ztkkc0001","owner":"usr_38p9ztkcj0001","spec":{"kind":"xpath","name":"Job","view":"jobs","xpath":"/m","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":10,"created_at":"2026-12-31T02:47:19.094Z"}}');
INSERT INTO "catalog" VALUES(3772116346551140353,11,1798685239101,'{"subscription":{"id":"sub_38p9ztkkt0001","owner":"usr_38p9ztkcj0001","spec":{"kind":"pattern","name":"Two","view":"","xpath":"","pattern":{"detect":"SEQ(j, j)","events":{"j":{"subscription":"sub_38p9ztkkc0001","on":"matched","key":null}},"context":"chronicle","same":[],"within":null},"channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":"{event[1]//m} {event[2]//m}","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":11,"created_at":"2026-12-31T02:47:19.101Z"}}');
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO "counters" VALUES('catalog',11);
INSERT INTO "counters" VALUES('starts',1);
INSERT INTO "counters" VALUES('alive_at',1798685239165);
INSERT INTO "counters" VALUES('journal',3);
INSERT INTO "counters" VALUES('tidied_at',0);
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
, debt TEXT);
INSERT INTO "deliveries" VALUES(1,3772116346425311233,3772116346385465345,3772116346307870721,'report','delivered',1798685239041,2,'{"attempts":[{"at":"2026-12-31T02:47:19.046Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F333870397A746B663830303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315430323A34373A31392E3033365A222C22616C657274223A22616C5F333870397A746B667230303031222C226B6579223A2261222C2264657461696C73223A7B2265223A5B333737323131363334363431343832363439372C32362C305D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D2C7B22737562736372697074696F6E223A227375625F333870397A746B663830303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315430323A34373A31392E3033365A222C22616C657274223A22616C5F333870397A746B667230323031222C226B6579223A2262222C2264657461696C73223A7B2265223A5B333737323131363334363431343832363439372C32362C315D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F333870397A746B663830303031223A7B226964223A227375625F333870397A746B663830303031222C226E616D65223A224C6F6164222C227374617465223A226D617463686564222C226F70656E223A327D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(2,3772116346521780225,3772116346492421121,3772116346307870721,'report','delivered',1798685239087,1,'{"attempts":[{"at":"2026-12-31T02:47:19.092Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F333870397A746B6A3230303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315430323A34373A31392E3038315A222C22616C657274223A22616C5F333870397A746B6A6A30303031222C2264657461696C73223A7B2265223A5B333737323131363334363530393139383333372C31332C305D2C2276223A5B5B226D222C22756E7365656E225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A22756E7365656E227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F333870397A746B6A3230303031223A7B226964223A227375625F333870397A746B6A3230303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(3,3772116346578403329,3772116346492421121,3772116346307870721,'report','delivered',1798685239114,1,'{"attempts":[{"at":"2026-12-31T02:47:19.118Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F333870397A746B6A3230303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315430323A34373A31392E3130395A222C22616C657274223A22616C5F333870397A746B6D6130303031222C2264657461696C73223A7B2265223A5B333737323131363334363536373931383539332C31332C305D2C2276223A5B5B226D222C226265666F7265225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A226265666F7265227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F333870397A746B6A3230303031223A7B226964223A227375625F333870397A746B6A3230303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
INSERT INTO "events" VALUES(3772116346414826497,1798685239036,X'0001001A3C633E3C68206E3D226122206C6F61643D2239222F3E3C2F633E09116222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "events" VALUES(3772116346509198337,1798685239081,X'0001000D3C6D3E756E7365656E3C2F6D3E');
INSERT INTO "events" VALUES(3772116346567918593,1798685239109,X'0001000D3C6D3E6265666F72653C2F6D3E');
CREATE TABLE headers (digest TEXT PRIMARY KEY, used_at BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE heartbeats (
    view TEXT NOT NULL,
    service TEXT NOT NULL,
    called_at BIGINT,
    -- Moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL,
    PRIMARY KEY (view, service)
);
CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "history" VALUES(3772116346349813761,'xsieve','',1798685239005,19,X'003C7873696576653E0A3C2F7873696576653E');
INSERT INTO "history" VALUES(3772116346414828545,'v','',1798685239036,46,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C68206E3D226222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "history" VALUES(3772116346509199361,'jobs','',1798685239081,14,X'003C6D3E756E7365656E3C2F6D3E');
INSERT INTO "history" VALUES(3772116346567920641,'jobs','',1798685239109,14,X'003C6D3E6265666F72653C2F6D3E');
CREATE TABLE journal (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    -- The version that the commit gave its scope.
    version BIGINT NOT NULL,
    at BIGINT NOT NULL,
    weight BIGINT NOT NULL,
    -- 1 if its request is answered only once it has been applied.
    is_awaited BIGINT NOT NULL,
    -- 1 if no later entry may be applied before it.
    is_barrier BIGINT NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE lanes (
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT,
    waiting_since BIGINT NOT NULL,
    reported_at BIGINT,
    PRIMARY KEY (channel, lane)
);
INSERT INTO "lanes" VALUES(3772116346385465345,0,1,NULL,1798685239041,1798685239041);
INSERT INTO "lanes" VALUES(3772116346492421121,3772116346492420097,2,NULL,1798685239114,1798685239114);
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);
INSERT INTO "mentions" VALUES(3772116346398048257,3772116346425311233,3772116346414825473,3772116346414827521);
INSERT INTO "mentions" VALUES(3772116346492420097,3772116346521780225,3772116346509197313,3772116346509197313);
INSERT INTO "mentions" VALUES(3772116346492420097,3772116346578403329,3772116346567917569,3772116346567917569);
CREATE TABLE migration_checksums (number BIGINT PRIMARY KEY, checksum TEXT NOT NULL);
INSERT INTO "migration_checksums" VALUES(1,'fHCsD3vWcbMYTk--UxdyFiI4kDg6nqaqhungK4sY2K8');
INSERT INTO "migration_checksums" VALUES(2,'BHrCp9XbkFoaiEXiQrmNTXlx6bmrVqRZqdmII3BII9w');
INSERT INTO "migration_checksums" VALUES(3,'CBvgxkihMFDBu4qa4mOEPiinXAFd7vM9Zs28nGLYTK0');
INSERT INTO "migration_checksums" VALUES(4,'KrxlpGCupI21pWAJuZXq-i6DmAk8L9RbkNq6lZ4fPCg');
CREATE TABLE migrations (number BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
CREATE TABLE nodes (number BIGINT PRIMARY KEY, name TEXT NOT NULL, version TEXT NOT NULL, started_at BIGINT NOT NULL, alive_at BIGINT NOT NULL);
CREATE TABLE notices (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    subscription BIGINT NOT NULL,
    at BIGINT NOT NULL,
    body BLOB NOT NULL
, held_until BIGINT);
CREATE TABLE outbound (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    link TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    route TEXT NOT NULL,
    number BIGINT,
    numbered_at BIGINT,
    body BLOB NOT NULL
);
CREATE TABLE outlets (channel BIGINT PRIMARY KEY, due_at BIGINT, fence BIGINT NOT NULL, leased BIGINT NOT NULL, failure TEXT, catch_up_at BIGINT, failing_since BIGINT, warned BIGINT NOT NULL DEFAULT 0);
INSERT INTO "outlets" VALUES(3772116346385465345,NULL,1,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772116346492421121,NULL,2,0,NULL,NULL,NULL,0);
CREATE TABLE pattern_queue (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pattern BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE pattern_states (
    pattern BIGINT NOT NULL,
    key TEXT NOT NULL,
    due_at BIGINT,
    used_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (pattern, key)
);
INSERT INTO "pattern_states" VALUES(3772116346551140353,'[null,null]',NULL,1798685239114,X'007B2232223A5B7B227061727473223A5B7B226E616D65223A226A222C226174223A22323032362D31322D33315430323A34373A31392E3130395A222C226F726967696E223A7B227369676E616C223A7B22737562736372697074696F6E223A227375625F333870397A746B6B6330303031222C2268617070656E6564223A226D617463686564222C226174223A22323032362D31322D33315430323A34373A31392E3130395A222C22696E7374616E74223A322C2276696577223A226A6F6273222C226F746865725F7669657773223A5B5D2C2273636F7065223A22222C226B6579223A6E756C6C2C226576656E74223A333737323131363334363536373931383539332C226576656E745F706C616365223A307D2C227469746C65223A224A6F62227D7D5D2C226475655F6174223A6E756C6C7D5D7D');
CREATE TABLE patterns (
    pattern BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    version BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    dropped_at BIGINT,
    keyless BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "patterns" VALUES(3772116346551140353,11,1,0,NULL,0);
CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT, checkpoint TEXT, leased BIGINT NOT NULL DEFAULT 0, cut BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, numbered BIGINT NOT NULL DEFAULT 0, numbered_at BIGINT NOT NULL DEFAULT 0);
CREATE TABLE records (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    body BLOB NOT NULL, header TEXT,
    PRIMARY KEY (view, scope, key)
);
CREATE TABLE replies (key TEXT PRIMARY KEY, at BIGINT NOT NULL, digest TEXT NOT NULL, reply TEXT NOT NULL);
CREATE TABLE rgma_batches (
    entry BIGINT NOT NULL,
    last_row BIGINT NOT NULL,
    size BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    keep_to BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (entry, last_row)
);
INSERT INTO "rgma_batches" VALUES(2439468799148978,1,1,1798685239055,4952285239055,X'005B5B312C226265666F7265222C22323032362D31322D33312030323A34373A31392E303535222C22323132362D31322D30372030323A34373A31392E303535222C223132372E302E302E313A3430313337222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
CREATE TABLE rgma_consumers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    version BIGINT NOT NULL,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    waiting BLOB NOT NULL
);
CREATE TABLE rgma_entries (
    id BIGINT PRIMARY KEY,
    producer BIGINT NOT NULL,
    relation BIGINT NOT NULL,
    head BIGINT NOT NULL,
    -- Rows up to this one have left a circular buffer.
    overwritten BIGINT NOT NULL,
    -- How far an archiver has read.
    progress TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (relation, producer)
);
INSERT INTO "rgma_entries" VALUES(2439468799148978,954015536,403846834,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2026-12-31T02:47:19.049Z"}');
CREATE TABLE rgma_producers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (owner, name)
);
INSERT INTO "rgma_producers" VALUES(954015536,3772116346307870721,'p',1798685239055,'{"id":954015536,"owner":"usr_38p9ztkcj0001","name":"p","kind":"database","buffer":null,"ttl":"15m","closed_at":null,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null}');
CREATE TABLE rgma_tables (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, data TEXT NOT NULL);
INSERT INTO "rgma_tables" VALUES(403846834,'t','{"id":403846834,"definition":{"name":"T","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":9,"not_null":false,"primary_key":false}]},"owner":"usr_38p9ztkcj0001","writers":null,"readers":null,"created_at":"2026-12-31T02:47:19.047Z"}');
CREATE TABLE scopes (
    view TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT,
    -- Publication time, moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL,
    -- A snapshot's current state, in `history`.
    latest BIGINT,
    data TEXT NOT NULL, blind BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (view, name)
);
INSERT INTO "scopes" VALUES('xsieve','',3772116346349814785,NULL,1798685239005,3772116346349813761,'{"reviewed":3,"rule":3172785906,"edition":1,"published_at":"2026-12-31T02:47:19.005Z","digest":"JqKUcuGqaoyFAn33V9hmd1JMqyGNGy5jcxckEUPydAA","records":0,"publications":1,"live_alerts":0,"first_published_at":"2026-12-31T02:47:19.005Z","stale":false,"warning":"split selects no element, so the publication holds no record","told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('v','',3772116346414829569,1798699639036,1798685239036,3772116346414828545,'{"reviewed":7,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2026-12-31T02:47:19.036Z","digest":"zogUkm8-ZqJ_Rdpi1B7vKls4hTXWzXewfHJrYGlk1yk","records":2,"publications":1,"live_alerts":2,"first_published_at":"2026-12-31T02:47:19.036Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('jobs','',3772116346567921665,NULL,1798685239109,NULL,'{"reviewed":11,"rule":2565929389,"edition":1,"published_at":"2026-12-31T02:47:19.109Z","digest":"51cEsNpoNKk0EfQLrQhB1tjeoWrYzbBIlji4JScVgck","records":1,"publications":2,"live_alerts":0,"first_published_at":"2026-12-31T02:47:19.081Z","stale":false,"told_stale":{},"over_budget":[]}',0);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "secrets" VALUES('links','TgaPJBLRAQq2JTOsBBA1w2GkGy7nCgQHy-u354TSvss');
CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('98jzjJ3qswB1sxRa8L6PrYGL-MGXz6MJt8k3H4wOoPM',3772116346341426177,3772116346341425153,'api',NULL,'{"id":"tok_38p9ztkdj0101","name":"first","view":null,"scope":null,"created_at":"2026-12-31T02:47:19.001Z","expires_at":null}');
CREATE TABLE troubles (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    source TEXT NOT NULL,
    version BIGINT NOT NULL,
    since BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    cause TEXT NOT NULL,
    -- 1 once data has come again. The row goes when that has been told.
    is_over BIGINT NOT NULL,
    due_at BIGINT,
    -- The subscriptions and channels that have been told of it.
    told BLOB NOT NULL,
    PRIMARY KEY (view, scope, source)
);
CREATE TABLE view_versions (view TEXT PRIMARY KEY, version BIGINT NOT NULL, held_until BIGINT NOT NULL DEFAULT 0);
INSERT INTO "view_versions" VALUES('xsieve',1,0);
INSERT INTO "view_versions" VALUES('v',7,0);
INSERT INTO "view_versions" VALUES('jobs',11,0);
INSERT INTO "view_versions" VALUES('',11,0);
CREATE TABLE wsn_messages (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pull_point TEXT NOT NULL, body BLOB NOT NULL);
INSERT INTO "wsn_messages" VALUES(1,'49ef4ffee8a358adc5c8865fc2e12aff',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34303133372F77736E2F737562736372697074696F6E732F7375625F333870397A746B6A32303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34303133372F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E756E7365656E3C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
INSERT INTO "wsn_messages" VALUES(2,'49ef4ffee8a358adc5c8865fc2e12aff',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34303133372F77736E2F737562736372697074696F6E732F7375625F333870397A746B6A32303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34303133372F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E6265666F72653C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
CREATE TABLE wsn_publishers (
    id TEXT PRIMARY KEY,
    inbox TEXT NOT NULL UNIQUE,
    owner BIGINT NOT NULL,
    ends_at BIGINT,
    -- A node is dealing with the publisher until then.
    held_until BIGINT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "wsn_publishers" VALUES('a2dd3275f0d617fc90426c2ea2038187','c0d6faad325b44e90f07653280d2d90f',3772116346307870721,NULL,0,'{"id":"a2dd3275f0d617fc90426c2ea2038187","inbox":"c0d6faad325b44e90f07653280d2d90f","owner":"usr_38p9ztkcj0001","name":"batch","publisher":null,"topics":[{"text":"jobs","namespaces":{},"topic":{"namespace":"","path":"jobs"},"xpath":"/*[@namespace = ''''] and /jobs/@topic"}],"demand":false,"version":"soap1.1","ends_at":null,"created_at":"2026-12-31T02:47:19.087Z","upstream":{"subscriptions":[],"is_paused":false,"due_at":"1970-01-01T00:00:00Z","failure":null}}');
CREATE TABLE wsn_pull_points (key TEXT PRIMARY KEY, owner BIGINT NOT NULL, waiting BIGINT NOT NULL, used_at BIGINT NOT NULL);
INSERT INTO "wsn_pull_points" VALUES('49ef4ffee8a358adc5c8865fc2e12aff',3772116346307870721,2,3597370478140);
CREATE INDEX catalog_by_version ON catalog (version);
CREATE INDEX tokens_by_owner ON tokens (owner, id);
CREATE INDEX scopes_by_due ON scopes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX history_by_view ON history (view, at);
CREATE INDEX notices_by_lane ON notices (channel, lane);
CREATE INDEX lanes_by_due ON lanes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_channel ON deliveries (channel, state, sequence);
CREATE INDEX deliveries_by_owner ON deliveries (owner, sequence);
CREATE INDEX outlets_by_due ON outlets (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX throttles_by_key ON throttles (key, until);
CREATE INDEX rgma_entries_by_producer ON rgma_entries (producer);
CREATE INDEX rgma_batches_by_end ON rgma_batches (entry, keep_to);
CREATE INDEX rgma_consumers_by_owner ON rgma_consumers (owner);
CREATE INDEX wsn_messages_by_pull_point ON wsn_messages (pull_point, sequence);
CREATE INDEX pattern_queue_by_pattern ON pattern_queue (pattern, sequence);
CREATE INDEX pattern_states_by_time ON pattern_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX outbound_by_link ON outbound (link, sequence);
CREATE INDEX deliveries_by_debt ON deliveries (channel, sequence) WHERE debt IS NOT NULL;
CREATE INDEX outlets_by_catch_up ON outlets (catch_up_at) WHERE catch_up_at IS NOT NULL;
CREATE INDEX notices_by_hold ON notices (held_until) WHERE held_until IS NOT NULL;
CREATE INDEX scopes_by_blindness ON scopes (view) WHERE blind = 1;
CREATE INDEX troubles_by_due ON troubles (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX alerts_by_owner ON alerts (owner, state );
CREATE INDEX alerts_by_subscription ON alerts (subscription, state );
CREATE INDEX alerts_by_scope ON alerts (view, scope, live, version );
CREATE INDEX alerts_by_end ON alerts (ended_at) WHERE live = 0;
CREATE INDEX alerts_ended_but_live ON alerts (owner, subscription) WHERE live = 1 AND state <> 0;
CREATE INDEX records_by_header ON records (header) WHERE header IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('journal',3);
INSERT INTO "sqlite_sequence" VALUES('audit',6);
INSERT INTO "sqlite_sequence" VALUES('notices',3);
INSERT INTO "sqlite_sequence" VALUES('deliveries',3);
INSERT INTO "sqlite_sequence" VALUES('wsn_messages',2);
INSERT INTO "sqlite_sequence" VALUES('pattern_queue',1);
COMMIT;
