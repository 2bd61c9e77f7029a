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
INSERT INTO "alerts" VALUES(3772186218469523457,3772186218454843393,3772186218312237057,'v','','a',1798718556628,0,NULL,1,0,3772186218469524481,3772186218469527553,X'01008AA0EBD60F01829080A8A7D8BFD9681A0001046C6F6164013900000000000000010182808090A7D8BFD96800A8A7D8BFD9680000000001');
INSERT INTO "alerts" VALUES(3772186218469525505,3772186218454843393,3772186218312237057,'v','','b',1798718556628,0,NULL,1,0,3772186218469524481,3772186218469527553,X'01008AA0EBD60F01829080A8A7D8BFD9681A0101046C6F6164013900000000000000010182808090A7D8BFD96800A8A7D8BFD9680000000001');
INSERT INTO "alerts" VALUES(3772186218591158273,3772186218568089601,3772186218312237057,'jobs','',NULL,1798718556686,4,1798718556686,0,0,3772186218591159297,3772186218591161345,X'0100ADF3C3C709018290809CA8D8BFD9680D0001016D06756E7365656E000106756E7365656E0000000000000000');
INSERT INTO "alerts" VALUES(3772186218651975681,3772186218568089601,3772186218312237057,'jobs','',NULL,1798718556715,4,1798718556715,0,0,3772186218651976705,3772186218651979777,X'0100ADF3C3C70901829080D6A8D8BFD9680D0001016D066265666F72650001066265666F72650000000000000000');
INSERT INTO "alerts" VALUES(3772186218651977729,3772186218614226945,3772186218312237057,'jobs','',NULL,1798718556715,4,1798718556715,0,0,3772186218651976705,3772186218651979777,X'0100ADF3C3C70901829080D6A8D8BFD9680D0001016D066265666F726500000000000000000000');
CREATE TABLE audit (sequence INTEGER PRIMARY KEY AUTOINCREMENT, at BIGINT NOT NULL, actor TEXT, act TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES(1,1798718556548,NULL,'view.put','cron','readers: all users; writers: []');
INSERT INTO "audit" VALUES(2,1798718556548,NULL,'view.put','xsieve','readers: []; writers: []');
INSERT INTO "audit" VALUES(3,1798718556553,NULL,'user.create','admin','admin');
INSERT INTO "audit" VALUES(4,1798718556593,'admin','user.create','ada','subscriber');
INSERT INTO "audit" VALUES(5,1798718556600,'admin','view.put','v','readers: all users; writers: []');
INSERT INTO "audit" VALUES(6,1798718556640,'admin','view.put','rows','readers: all users; writers: []');
INSERT INTO "audit" VALUES(7,1798718556650,'admin','table.create','T','');
INSERT INTO "audit" VALUES(8,1798718556682,'admin','view.put','jobs','readers: all users; writers: []');
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
INSERT INTO "catalog" VALUES(3772186218301751297,1,1798718556548,'{"view":{"id":3772186218301751297,"name":"cron","owner":null,"configured":true,"spec":{"description":"Services that call in","recipe":"heartbeat","mode":"snapshot","split":"/heartbeats/service","key":"@name","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":1,"created_at":"2026-12-31T12:02:36.548Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772186218301752321,1,1798718556548,'{"view":{"id":3772186218301752321,"name":"xsieve","owner":null,"configured":true,"spec":{"description":"The broker''s own sources, scopes and channels","recipe":null,"mode":"snapshot","split":"/xsieve/*","key":"concat(name(), '' '', @name)","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":[],"writers":[]},"since":1,"created_at":"2026-12-31T12:02:36.548Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772186218312237057,5,1798718556607,'{"user":{"id":"usr_38pbzc4rj0001","name":"admin","role":"admin","profile":{"interval":"0s","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-31T12:02:36.553Z"}}');
INSERT INTO "catalog" VALUES(3772186218396123137,3,1798718556593,'{"user":{"id":"usr_38pbzc4v20001","name":"ada","role":"subscriber","profile":{"interval":"5m","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-31T12:02:36.593Z"}}');
INSERT INTO "catalog" VALUES(3772186218410803201,4,1798718556600,'{"view":{"id":3772186218410803201,"name":"v","owner":"usr_38pbzc4rj0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":4,"created_at":"2026-12-31T12:02:36.6Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772186218444357633,6,1798718556616,'{"channel":{"id":"ch_38pbzc4wg0001","user":"usr_38pbzc4rj0001","spec":{"kind":"feed","address":"","name":null,"format":null,"max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"rbfd6zKjgb6-rqX8Dflhws1IL1kjv_F7QERqAYOqUBg","retiring":null,"created_at":"2026-12-31T12:02:36.616Z"}}');
INSERT INTO "catalog" VALUES(3772186218454843393,7,1798718556621,'{"subscription":{"id":"sub_38pbzc4wt0001","owner":"usr_38pbzc4rj0001","spec":{"kind":"xpath","name":"Load","view":"v","xpath":"//h[@load > 5]","channels":["ch_38pbzc4wg0001"],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":7,"created_at":"2026-12-31T12:02:36.621Z"}}');
INSERT INTO "catalog" VALUES(3772186218494689281,8,1798718556640,'{"view":{"id":3772186218494689281,"name":"rows","owner":"usr_38pbzc4rj0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"//row","key":"n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":["n","state"],"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":8,"created_at":"2026-12-31T12:02:36.64Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772186218568089601,9,1798718556675,'{"subscription":{"id":"sub_38pbzc5060001","owner":"usr_38pbzc4rj0001","spec":{"kind":"wsn","name":"SOAP: jobs","view":"jobs","xpath":"/*","channels":["ch_38pbzc5060101"],"team":null,"namespaces":{},"strict":true,"scopes":null,"notify":["matched","changed"],"key":null,"watch":".","clear":null,"message":null,"remind_after":null,"for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"soap":{"topic":{"namespace":"","path":"jobs"},"topics":null,"paused":false,"ends_at":null},"builder":null},"since":9,"created_at":"2026-12-31T12:02:36.675Z"}}');
INSERT INTO "catalog" VALUES(3772186218568090625,9,1798718556675,'{"channel":{"id":"ch_38pbzc5060101","user":"usr_38pbzc4rj0001","spec":{"kind":"wsn","address":"pullpoint:3e93d6bd93c390b38d45a3ab2591a4e6","name":null,"format":"soap1.1","max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"whsec_Zvn8zDQkXFAgvnYT/LwNxMJqXgHKJHxHJZMIL0N6NMo=","retiring":null,"consumer":{"is_raw":false,"parameters":""},"created_at":"2026-12-31T12:02:36.675Z"}}');
INSERT INTO "catalog" VALUES(3772186218582769665,10,1798718556682,'{"view":{"id":3772186218582769665,"name":"jobs","owner":"usr_38pbzc4rj0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":null,"key":null,"remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":10,"created_at":"2026-12-31T12:02:36.682Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772186218614226945,11,1798718556697,'{"subscription":{"id":"sub_38pbzc51j0001","owner":"usr_38pbzc4rj0001","spec":{"kind":"xpath","name":"Job","view":"jobs","xpath":"/m","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":11,"created_at":"2026-12-31T12:02:36.697Z"}}');
INSERT INTO "catalog" VALUES(3772186218635198465,12,1798718556707,'{"subscription":{"id":"sub_38pbzc5260001","owner":"usr_38pbzc4rj0001","spec":{"kind":"pattern","name":"Two","view":"","xpath":"","pattern":{"detect":"SEQ(j, j)","events":{"j":{"subscription":"sub_38pbzc51j0001","on":"matched","key":null}},"context":"chronicle","same":[],"within":null},"channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":"{event[1]//m} {event[2]//m}","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":12,"created_at":"2026-12-31T12:02:36.707Z"}}');
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO "counters" VALUES('catalog',12);
INSERT INTO "counters" VALUES('starts',1);
INSERT INTO "counters" VALUES('alive_at',1798718556771);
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
INSERT INTO "deliveries" VALUES(1,3772186218494690305,3772186218444357633,3772186218312237057,'report','delivered',1798718556637,2,'{"attempts":[{"at":"2026-12-31T12:02:36.644Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F333870627A6334777430303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431323A30323A33362E3632385A222C22616C657274223A22616C5F333870627A6334783830303031222C226B6579223A2261222C2264657461696C73223A7B2265223A5B333737323138363231383436393532343438312C32362C305D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D2C7B22737562736372697074696F6E223A227375625F333870627A6334777430303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431323A30323A33362E3632385A222C22616C657274223A22616C5F333870627A6334783830323031222C226B6579223A2262222C2264657461696C73223A7B2265223A5B333737323138363231383436393532343438312C32362C315D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F333870627A6334777430303031223A7B226964223A227375625F333870627A6334777430303031222C226E616D65223A224C6F6164222C227374617465223A226D617463686564222C226F70656E223A327D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(2,3772186218603741185,3772186218568090625,3772186218312237057,'report','delivered',1798718556692,1,'{"attempts":[{"at":"2026-12-31T12:02:36.7Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F333870627A6335303630303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431323A30323A33362E3638365A222C22616C657274223A22616C5F333870627A6335307730303031222C2264657461696C73223A7B2265223A5B333737323138363231383539313135393239372C31332C305D2C2276223A5B5B226D222C22756E7365656E225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A22756E7365656E227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F333870627A6335303630303031223A7B226964223A227375625F333870627A6335303630303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(3,3772186218664558593,3772186218568090625,3772186218312237057,'report','delivered',1798718556721,1,'{"attempts":[{"at":"2026-12-31T12:02:36.726Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F333870627A6335303630303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431323A30323A33362E3731355A222C22616C657274223A22616C5F333870627A6335327030303031222C2264657461696C73223A7B2265223A5B333737323138363231383635313937363730352C31332C305D2C2276223A5B5B226D222C226265666F7265225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A226265666F7265227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F333870627A6335303630303031223A7B226964223A227375625F333870627A6335303630303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
INSERT INTO "events" VALUES(3772186218469524481,1798718556628,X'0001001A3C633E3C68206E3D226122206C6F61643D2239222F3E3C2F633E09116222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "events" VALUES(3772186218591159297,1798718556686,X'0001000D3C6D3E756E7365656E3C2F6D3E');
INSERT INTO "events" VALUES(3772186218651976705,1798718556715,X'0001000D3C6D3E6265666F72653C2F6D3E');
CREATE TABLE headers (digest TEXT PRIMARY KEY, used_at BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE heartbeats (
    view TEXT NOT NULL,
    service TEXT NOT NULL,
    called_at BIGINT,
    -- Moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL, last_run TEXT,
    PRIMARY KEY (view, service)
);
INSERT INTO "heartbeats" VALUES('cron','backup',1798718556634,1798718556634,'{"exit":1,"seconds":2.5,"output":""}');
CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "history" VALUES(3772186218402414593,'xsieve','',1798718556596,81,X'003C7873696576653E0A3C736F75726365206E616D653D2263726F6E222073746174653D226F6B22206B696E643D226865617274626561742220766965773D2263726F6E222F3E0A3C2F7873696576653E');
INSERT INTO "history" VALUES(3772186218402416641,'cron','',1798718556596,14,X'003C686561727462656174732F3E');
INSERT INTO "history" VALUES(3772186218469526529,'v','',1798718556628,46,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C68206E3D226222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "history" VALUES(3772186218591160321,'jobs','',1798718556686,14,X'003C6D3E756E7365656E3C2F6D3E');
INSERT INTO "history" VALUES(3772186218651978753,'jobs','',1798718556715,14,X'003C6D3E6265666F72653C2F6D3E');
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
INSERT INTO "lanes" VALUES(3772186218444357633,0,1,NULL,1798718556637,1798718556637);
INSERT INTO "lanes" VALUES(3772186218568090625,3772186218568089601,2,NULL,1798718556721,1798718556721);
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);
INSERT INTO "mentions" VALUES(3772186218454843393,3772186218494690305,3772186218469523457,3772186218469525505);
INSERT INTO "mentions" VALUES(3772186218568089601,3772186218603741185,3772186218591158273,3772186218591158273);
INSERT INTO "mentions" VALUES(3772186218568089601,3772186218664558593,3772186218651975681,3772186218651975681);
CREATE TABLE migration_checksums (number BIGINT PRIMARY KEY, checksum TEXT NOT NULL);
INSERT INTO "migration_checksums" VALUES(1,'fHCsD3vWcbMYTk--UxdyFiI4kDg6nqaqhungK4sY2K8');
INSERT INTO "migration_checksums" VALUES(2,'BHrCp9XbkFoaiEXiQrmNTXlx6bmrVqRZqdmII3BII9w');
INSERT INTO "migration_checksums" VALUES(3,'CBvgxkihMFDBu4qa4mOEPiinXAFd7vM9Zs28nGLYTK0');
INSERT INTO "migration_checksums" VALUES(4,'KrxlpGCupI21pWAJuZXq-i6DmAk8L9RbkNq6lZ4fPCg');
INSERT INTO "migration_checksums" VALUES(5,'H19Et8Ppubngm3lEAJeYEono949GxBLEzml-DEuTfms');
CREATE TABLE migrations (number BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
INSERT INTO "migrations" VALUES(5);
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
INSERT INTO "outlets" VALUES(3772186218444357633,NULL,1,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772186218568090625,NULL,2,0,NULL,NULL,NULL,0);
CREATE TABLE pattern_queue (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pattern BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE pattern_states (
    pattern BIGINT NOT NULL,
    key TEXT NOT NULL,
    due_at BIGINT,
    used_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (pattern, key)
);
INSERT INTO "pattern_states" VALUES(3772186218635198465,'[null,null]',NULL,1798718556719,X'007B2232223A5B7B227061727473223A5B7B226E616D65223A226A222C226174223A22323032362D31322D33315431323A30323A33362E3731355A222C226F726967696E223A7B227369676E616C223A7B22737562736372697074696F6E223A227375625F333870627A6335316A30303031222C2268617070656E6564223A226D617463686564222C226174223A22323032362D31322D33315431323A30323A33362E3731355A222C22696E7374616E74223A322C2276696577223A226A6F6273222C226F746865725F7669657773223A5B5D2C2273636F7065223A22222C226B6579223A6E756C6C2C226576656E74223A333737323138363231383635313937363730352C226576656E745F706C616365223A307D2C227469746C65223A224A6F62227D7D5D2C226475655F6174223A6E756C6C7D5D7D');
CREATE TABLE patterns (
    pattern BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    version BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    dropped_at BIGINT,
    keyless BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "patterns" VALUES(3772186218635198465,12,1,0,NULL,0);
CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT, checkpoint TEXT, leased BIGINT NOT NULL DEFAULT 0, cut BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, numbered BIGINT NOT NULL DEFAULT 0, numbered_at BIGINT NOT NULL DEFAULT 0);
INSERT INTO "polls" VALUES('cron',1798718561558,1,1798718556598,NULL,NULL,0,0,0,0,0);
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
INSERT INTO "rgma_batches" VALUES(2030186733428221,1,1,1798718556659,4952318556659,X'005B5B312C226265666F7265222C22323032362D31322D33312031323A30323A33362E363539222C22323132362D31322D30372031323A30323A33362E363539222C223132372E302E302E313A3436383739222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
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
INSERT INTO "rgma_entries" VALUES(2030186733428221,1232886582,42521466,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2026-12-31T12:02:36.652Z"}');
CREATE TABLE rgma_producers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (owner, name)
);
INSERT INTO "rgma_producers" VALUES(1232886582,3772186218312237057,'p',1798718556659,'{"id":1232886582,"owner":"usr_38pbzc4rj0001","name":"p","kind":"database","buffer":null,"ttl":"15m","closed_at":null,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null}');
CREATE TABLE rgma_tables (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, data TEXT NOT NULL);
INSERT INTO "rgma_tables" VALUES(42521466,'t','{"id":42521466,"definition":{"name":"T","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":9,"not_null":false,"primary_key":false}]},"owner":"usr_38pbzc4rj0001","writers":null,"readers":null,"created_at":"2026-12-31T12:02:36.649Z"}');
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
INSERT INTO "scopes" VALUES('xsieve','',3772186218402415617,NULL,1798718556596,3772186218402414593,'{"reviewed":2,"rule":3172785906,"edition":1,"usual_root":"xsieve","published_at":"2026-12-31T12:02:36.596Z","digest":"EilUQ6NhH7jU3hr0hMlVidbqgThGezQhn1sutqrNBmc","records":1,"publications":1,"live_alerts":0,"first_published_at":"2026-12-31T12:02:36.596Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('cron','',3772186218402417665,NULL,1798718556596,3772186218402416641,'{"reviewed":3,"rule":2119190535,"edition":1,"published_at":"2026-12-31T12:02:36.596Z","digest":"B9Af1yioeC_3o-96z-jzJtmHPqHqzsYHnygfTuzWzuU","records":0,"publications":1,"live_alerts":0,"first_published_at":"2026-12-31T12:02:36.596Z","stale":false,"warning":"split selects no element, so the publication holds no record","told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('v','',3772186218469527553,1798732956628,1798718556628,3772186218469526529,'{"reviewed":7,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2026-12-31T12:02:36.628Z","digest":"zogUkm8-ZqJ_Rdpi1B7vKls4hTXWzXewfHJrYGlk1yk","records":2,"publications":1,"live_alerts":2,"first_published_at":"2026-12-31T12:02:36.628Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('jobs','',3772186218651979777,NULL,1798718556715,NULL,'{"reviewed":12,"rule":2565929389,"edition":1,"published_at":"2026-12-31T12:02:36.715Z","digest":"51cEsNpoNKk0EfQLrQhB1tjeoWrYzbBIlji4JScVgck","records":1,"publications":2,"live_alerts":0,"first_published_at":"2026-12-31T12:02:36.686Z","stale":false,"told_stale":{},"over_budget":[]}',0);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "secrets" VALUES('links','pdHzS-f98B4XS7kYbYojekfdXUa5qbkgbqt0RCT4kag');
CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('g2ib4QRE5DBOOFaZeycqJjD9UCAji42uMHVtRWT7Bs4',3772186218398220289,3772186218396123137,'api',NULL,'{"id":"tok_38pbzc4v40001","name":"first","view":null,"scope":null,"created_at":"2026-12-31T12:02:36.594Z","expires_at":null}');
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
INSERT INTO "view_versions" VALUES('cron',1,0);
INSERT INTO "view_versions" VALUES('v',7,0);
INSERT INTO "view_versions" VALUES('rows',8,0);
INSERT INTO "view_versions" VALUES('jobs',12,0);
INSERT INTO "view_versions" VALUES('',12,0);
CREATE TABLE wsn_messages (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pull_point TEXT NOT NULL, body BLOB NOT NULL);
INSERT INTO "wsn_messages" VALUES(1,'3e93d6bd93c390b38d45a3ab2591a4e6',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34363837392F77736E2F737562736372697074696F6E732F7375625F333870627A63353036303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34363837392F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E756E7365656E3C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
INSERT INTO "wsn_messages" VALUES(2,'3e93d6bd93c390b38d45a3ab2591a4e6',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34363837392F77736E2F737562736372697074696F6E732F7375625F333870627A63353036303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34363837392F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E6265666F72653C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
CREATE TABLE wsn_publishers (
    id TEXT PRIMARY KEY,
    inbox TEXT NOT NULL UNIQUE,
    owner BIGINT NOT NULL,
    ends_at BIGINT,
    -- A node is dealing with the publisher until then.
    held_until BIGINT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "wsn_publishers" VALUES('c6e37c7966748eb7fc34f0eb530d3a95','12dc5c026390e087927d776ac4fcfad3',3772186218312237057,NULL,0,'{"id":"c6e37c7966748eb7fc34f0eb530d3a95","inbox":"12dc5c026390e087927d776ac4fcfad3","owner":"usr_38pbzc4rj0001","name":"batch","publisher":null,"topics":[{"text":"jobs","namespaces":{},"topic":{"namespace":"","path":"jobs"},"xpath":"/*[@namespace = ''''] and /jobs/@topic"}],"demand":false,"version":"soap1.1","ends_at":null,"created_at":"2026-12-31T12:02:36.691Z","upstream":{"subscriptions":[],"is_paused":false,"due_at":"1970-01-01T00:00:00Z","failure":null}}');
CREATE TABLE wsn_pull_points (key TEXT PRIMARY KEY, owner BIGINT NOT NULL, waiting BIGINT NOT NULL, used_at BIGINT NOT NULL);
INSERT INTO "wsn_pull_points" VALUES('3e93d6bd93c390b38d45a3ab2591a4e6',3772186218312237057,2,3597437113346);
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
INSERT INTO "sqlite_sequence" VALUES('audit',8);
INSERT INTO "sqlite_sequence" VALUES('notices',3);
INSERT INTO "sqlite_sequence" VALUES('deliveries',3);
INSERT INTO "sqlite_sequence" VALUES('wsn_messages',2);
INSERT INTO "sqlite_sequence" VALUES('pattern_queue',1);
COMMIT;
