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
INSERT INTO "alerts" VALUES(3772228078361640961,3772228078342766593,3772228078191771649,'v','','a',1798738516980,0,NULL,1,0,3772228078361641985,3772228078361645057,X'01008AA0EBD60F01829080E8EFDCD2D9681A0001046C6F61640139000000000000000101828080CAEFDCD2D96800E8EFDCD2D9680000000001');
INSERT INTO "alerts" VALUES(3772228078361643009,3772228078342766593,3772228078191771649,'v','','b',1798738516980,0,NULL,1,0,3772228078361641985,3772228078361645057,X'01008AA0EBD60F01829080E8EFDCD2D9681A0101046C6F61640139000000000000000101828080CAEFDCD2D96800E8EFDCD2D9680000000001');
INSERT INTO "alerts" VALUES(3772228078523121665,3772228078504247297,3772228078191771649,'jobs','',NULL,1798738517057,4,1798738517057,0,0,3772228078523122689,3772228078523124737,X'0100ADF3C3C7090182908082F1DCD2D9680D0001016D06756E7365656E000106756E7365656E0000000000000000');
INSERT INTO "alerts" VALUES(3772228078581841921,3772228078504247297,3772228078191771649,'jobs','',NULL,1798738517085,4,1798738517085,0,0,3772228078581842945,3772228078581846017,X'0100ADF3C3C70901829080BAF1DCD2D9680D0001016D066265666F72650001066265666F72650000000000000000');
INSERT INTO "alerts" VALUES(3772228078581843969,3772228078548287489,3772228078191771649,'jobs','',NULL,1798738517085,4,1798738517085,0,0,3772228078581842945,3772228078581846017,X'0100ADF3C3C70901829080BAF1DCD2D9680D0001016D066265666F726500000000000000000000');
CREATE TABLE audit (sequence INTEGER PRIMARY KEY AUTOINCREMENT, at BIGINT NOT NULL, actor TEXT, act TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES(1,1798738516895,NULL,'view.put','cron','readers: all users; writers: []');
INSERT INTO "audit" VALUES(2,1798738516895,NULL,'view.put','xsieve','readers: []; writers: []');
INSERT INTO "audit" VALUES(3,1798738516899,NULL,'user.create','admin','admin');
INSERT INTO "audit" VALUES(4,1798738516937,'admin','user.create','ada','subscriber');
INSERT INTO "audit" VALUES(5,1798738516946,'admin','view.put','v','readers: all users; writers: []');
INSERT INTO "audit" VALUES(6,1798738516989,'admin','view.put','rows','readers: all users; writers: []');
INSERT INTO "audit" VALUES(7,1798738516997,'admin','table.create','T','');
INSERT INTO "audit" VALUES(8,1798738517010,'admin','table.create','Altered','');
INSERT INTO "audit" VALUES(9,1798738517015,'admin','table.create','Words','');
INSERT INTO "audit" VALUES(10,1798738517034,'admin','table.change','Altered','drop the column old');
INSERT INTO "audit" VALUES(11,1798738517054,'admin','view.put','jobs','readers: all users; writers: []');
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
INSERT INTO "catalog" VALUES(3772228078183383041,1,1798738516895,'{"view":{"id":3772228078183383041,"name":"cron","owner":null,"configured":true,"spec":{"description":"Services that call in","recipe":"heartbeat","mode":"snapshot","split":"/heartbeats/service","key":"@name","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":1,"created_at":"2026-12-31T17:35:16.895Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772228078183384065,1,1798738516895,'{"view":{"id":3772228078183384065,"name":"xsieve","owner":null,"configured":true,"spec":{"description":"The broker''s own sources, scopes and channels","recipe":null,"mode":"snapshot","split":"/xsieve/*","key":"concat(name(), '' '', @name)","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":[],"writers":[]},"since":1,"created_at":"2026-12-31T17:35:16.895Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772228078191771649,5,1798738516953,'{"user":{"id":"usr_38pd5edt60001","name":"admin","role":"admin","profile":{"interval":"0s","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-31T17:35:16.899Z"}}');
INSERT INTO "catalog" VALUES(3772228078271463425,3,1798738516937,'{"user":{"id":"usr_38pd5edwj0001","name":"ada","role":"subscriber","profile":{"interval":"5m","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false},"password_hash":null,"identity":null,"created_at":"2026-12-31T17:35:16.937Z"}}');
INSERT INTO "catalog" VALUES(3772228078290337793,4,1798738516946,'{"view":{"id":3772228078290337793,"name":"v","owner":"usr_38pd5edt60001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":4,"created_at":"2026-12-31T17:35:16.946Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772228078330183681,6,1798738516965,'{"channel":{"id":"ch_38pd5edya0001","user":"usr_38pd5edt60001","spec":{"kind":"feed","address":"","name":null,"format":null,"max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"u7SAHf8Ulo62ickY1NY1Ri6x9sFOs939VWdkaV7RDxs","retiring":null,"created_at":"2026-12-31T17:35:16.965Z"}}');
INSERT INTO "catalog" VALUES(3772228078342766593,7,1798738516971,'{"subscription":{"id":"sub_38pd5edyp0001","owner":"usr_38pd5edt60001","spec":{"kind":"xpath","name":"Load","view":"v","xpath":"//h[@load > 5]","channels":["ch_38pd5edya0001"],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":7,"created_at":"2026-12-31T17:35:16.971Z"}}');
INSERT INTO "catalog" VALUES(3772228078380515329,8,1798738516989,'{"view":{"id":3772228078380515329,"name":"rows","owner":"usr_38pd5edt60001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"//row","key":"n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":["n","state"],"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":8,"created_at":"2026-12-31T17:35:16.989Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772228078504247297,9,1798738517048,'{"subscription":{"id":"sub_38pd5ee3g0001","owner":"usr_38pd5edt60001","spec":{"kind":"wsn","name":"SOAP: jobs","view":"jobs","xpath":"/*","channels":["ch_38pd5ee3g0101"],"team":null,"namespaces":{},"strict":true,"scopes":null,"notify":["matched","changed"],"key":null,"watch":".","clear":null,"message":null,"remind_after":null,"for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"soap":{"topic":{"namespace":"","path":"jobs"},"topics":null,"paused":false,"ends_at":null},"builder":null},"since":9,"created_at":"2026-12-31T17:35:17.048Z"}}');
INSERT INTO "catalog" VALUES(3772228078504248321,9,1798738517048,'{"channel":{"id":"ch_38pd5ee3g0101","user":"usr_38pd5edt60001","spec":{"kind":"wsn","address":"pullpoint:0f2ac260ad6d08b46352674913232744","name":null,"format":"soap1.1","max_items":null,"events":null,"disabled":false},"verified":true,"confirmed":false,"disabled_because":null,"secret":"whsec_8thk5W/TJwrvwNIpj+O3yHaMUWF1WuuJ1t9HI9A4r3g=","retiring":null,"consumer":{"is_raw":false,"parameters":""},"created_at":"2026-12-31T17:35:17.048Z"}}');
INSERT INTO "catalog" VALUES(3772228078516830209,10,1798738517054,'{"view":{"id":3772228078516830209,"name":"jobs","owner":"usr_38pd5edt60001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":null,"key":null,"remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":10,"created_at":"2026-12-31T17:35:17.054Z","edition":1}}');
INSERT INTO "catalog" VALUES(3772228078548287489,11,1798738517069,'{"subscription":{"id":"sub_38pd5ee4t0001","owner":"usr_38pd5edt60001","spec":{"kind":"xpath","name":"Job","view":"jobs","xpath":"/m","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":11,"created_at":"2026-12-31T17:35:17.069Z"}}');
INSERT INTO "catalog" VALUES(3772228078565064705,12,1798738517077,'{"subscription":{"id":"sub_38pd5ee5a0001","owner":"usr_38pd5edt60001","spec":{"kind":"pattern","name":"Two","view":"","xpath":"","pattern":{"detect":"SEQ(j, j)","events":{"j":{"subscription":"sub_38pd5ee4t0001","on":"matched","key":null}},"context":"chronicle","same":[],"within":null},"channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":"{event[1]//m} {event[2]//m}","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":12,"created_at":"2026-12-31T17:35:17.077Z"}}');
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO "counters" VALUES('catalog',12);
INSERT INTO "counters" VALUES('starts',1);
INSERT INTO "counters" VALUES('alive_at',1798738517140);
INSERT INTO "counters" VALUES('journal',3);
INSERT INTO "counters" VALUES('tidied_at',0);
CREATE TABLE crossed_frames (digest TEXT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE crossed_records (
    link TEXT NOT NULL,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    at BIGINT NOT NULL,
    frame TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (link, scope, key)
);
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
INSERT INTO "deliveries" VALUES(1,3772228078370029569,3772228078330183681,3772228078191771649,'report','delivered',1798738516984,2,'{"attempts":[{"at":"2026-12-31T17:35:16.992Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33387064356564797030303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431373A33353A31362E39385A222C22616C657274223A22616C5F333870643565647A3830303031222C226B6579223A2261222C2264657461696C73223A7B2265223A5B333737323232383037383336313634313938352C32362C305D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D2C7B22737562736372697074696F6E223A227375625F33387064356564797030303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431373A33353A31362E39385A222C22616C657274223A22616C5F333870643565647A3830323031222C226B6579223A2262222C2264657461696C73223A7B2265223A5B333737323232383037383336313634313938352C32362C315D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F33387064356564797030303031223A7B226964223A227375625F33387064356564797030303031222C226E616D65223A224C6F6164222C227374617465223A226D617463686564222C226F70656E223A327D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(2,3772228078533607425,3772228078504248321,3772228078191771649,'report','delivered',1798738517062,1,'{"attempts":[{"at":"2026-12-31T17:35:17.068Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33387064356565336730303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431373A33353A31372E3035375A222C22616C657274223A22616C5F33387064356565343230303031222C2264657461696C73223A7B2265223A5B333737323232383037383532333132323638392C31332C305D2C2276223A5B5B226D222C22756E7365656E225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A22756E7365656E227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F33387064356565336730303031223A7B226964223A227375625F33387064356565336730303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(3,3772228078594424833,3772228078504248321,3772228078191771649,'report','delivered',1798738517091,1,'{"attempts":[{"at":"2026-12-31T17:35:17.097Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33387064356565336730303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032362D31322D33315431373A33353A31372E3038355A222C22616C657274223A22616C5F33387064356565357430303031222C2264657461696C73223A7B2265223A5B333737323232383037383538313834323934352C31332C305D2C2276223A5B5B226D222C226265666F7265225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A226265666F7265227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F33387064356565336730303031223A7B226964223A227375625F33387064356565336730303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
INSERT INTO "events" VALUES(3772228078361641985,1798738516980,X'0001001A3C633E3C68206E3D226122206C6F61643D2239222F3E3C2F633E09116222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "events" VALUES(3772228078523122689,1798738517057,X'0001000D3C6D3E756E7365656E3C2F6D3E');
INSERT INTO "events" VALUES(3772228078581842945,1798738517085,X'0001000D3C6D3E6265666F72653C2F6D3E');
CREATE TABLE headers (digest TEXT PRIMARY KEY, used_at BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE heartbeats (
    view TEXT NOT NULL,
    service TEXT NOT NULL,
    called_at BIGINT,
    -- Moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL, last_run TEXT,
    PRIMARY KEY (view, service)
);
INSERT INTO "heartbeats" VALUES('cron','backup',1798738516986,1798738516986,'{"exit":1,"seconds":2.5,"output":""}');
CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "history" VALUES(3772228078277754881,'xsieve','',1798738516940,81,X'003C7873696576653E0A3C736F75726365206E616D653D2263726F6E222073746174653D226F6B22206B696E643D226865617274626561742220766965773D2263726F6E222F3E0A3C2F7873696576653E');
INSERT INTO "history" VALUES(3772228078279852033,'cron','',1798738516941,14,X'003C686561727462656174732F3E');
INSERT INTO "history" VALUES(3772228078361644033,'v','',1798738516980,46,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C68206E3D226222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "history" VALUES(3772228078523123713,'jobs','',1798738517057,14,X'003C6D3E756E7365656E3C2F6D3E');
INSERT INTO "history" VALUES(3772228078581844993,'jobs','',1798738517085,14,X'003C6D3E6265666F72653C2F6D3E');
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
INSERT INTO "lanes" VALUES(3772228078330183681,0,1,NULL,1798738516984,1798738516984);
INSERT INTO "lanes" VALUES(3772228078504248321,3772228078504247297,2,NULL,1798738517091,1798738517091);
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);
INSERT INTO "mentions" VALUES(3772228078342766593,3772228078370029569,3772228078361640961,3772228078361643009);
INSERT INTO "mentions" VALUES(3772228078504247297,3772228078533607425,3772228078523121665,3772228078523121665);
INSERT INTO "mentions" VALUES(3772228078504247297,3772228078594424833,3772228078581841921,3772228078581841921);
CREATE TABLE migration_checksums (number BIGINT PRIMARY KEY, checksum TEXT NOT NULL);
INSERT INTO "migration_checksums" VALUES(1,'fHCsD3vWcbMYTk--UxdyFiI4kDg6nqaqhungK4sY2K8');
INSERT INTO "migration_checksums" VALUES(2,'BHrCp9XbkFoaiEXiQrmNTXlx6bmrVqRZqdmII3BII9w');
INSERT INTO "migration_checksums" VALUES(3,'CBvgxkihMFDBu4qa4mOEPiinXAFd7vM9Zs28nGLYTK0');
INSERT INTO "migration_checksums" VALUES(4,'KrxlpGCupI21pWAJuZXq-i6DmAk8L9RbkNq6lZ4fPCg');
INSERT INTO "migration_checksums" VALUES(5,'H19Et8Ppubngm3lEAJeYEono949GxBLEzml-DEuTfms');
INSERT INTO "migration_checksums" VALUES(6,'-nK3CbP7w2btjblPIrQPL1lGekdKv-VJF5mnwqpuh_U');
CREATE TABLE migrations (number BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
INSERT INTO "migrations" VALUES(5);
INSERT INTO "migrations" VALUES(6);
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
, is_deletion BIGINT NOT NULL DEFAULT 0);
CREATE TABLE outlets (channel BIGINT PRIMARY KEY, due_at BIGINT, fence BIGINT NOT NULL, leased BIGINT NOT NULL, failure TEXT, catch_up_at BIGINT, failing_since BIGINT, warned BIGINT NOT NULL DEFAULT 0);
INSERT INTO "outlets" VALUES(3772228078330183681,NULL,1,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772228078504248321,NULL,2,0,NULL,NULL,NULL,0);
CREATE TABLE pattern_queue (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pattern BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE pattern_states (
    pattern BIGINT NOT NULL,
    key TEXT NOT NULL,
    due_at BIGINT,
    used_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (pattern, key)
);
INSERT INTO "pattern_states" VALUES(3772228078565064705,'[null,null]',NULL,1798738517090,X'007B2232223A5B7B227061727473223A5B7B226E616D65223A226A222C226174223A22323032362D31322D33315431373A33353A31372E3038355A222C226F726967696E223A7B227369676E616C223A7B22737562736372697074696F6E223A227375625F33387064356565347430303031222C2268617070656E6564223A226D617463686564222C226174223A22323032362D31322D33315431373A33353A31372E3038355A222C22696E7374616E74223A322C2276696577223A226A6F6273222C226F746865725F7669657773223A5B5D2C2273636F7065223A22222C226B6579223A6E756C6C2C226576656E74223A333737323232383037383538313834323934352C226576656E745F706C616365223A307D2C227469746C65223A224A6F62227D7D5D2C226475655F6174223A6E756C6C7D5D7D');
CREATE TABLE patterns (
    pattern BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    version BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    dropped_at BIGINT,
    keyless BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "patterns" VALUES(3772228078565064705,12,1,0,NULL,0);
CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT, checkpoint TEXT, leased BIGINT NOT NULL DEFAULT 0, cut BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, numbered BIGINT NOT NULL DEFAULT 0, numbered_at BIGINT NOT NULL DEFAULT 0);
INSERT INTO "polls" VALUES('cron',1798738521902,1,1798738516944,NULL,NULL,0,0,0,0,0);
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
INSERT INTO "rgma_batches" VALUES(8979966411142357,1,1,1798738517005,4952338517005,X'005B5B312C226265666F7265222C22323032362D31322D33312031373A33353A31372E303035222C22323132362D31322D30372031373A33353A31372E303035222C223132372E302E302E313A3339303339222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
INSERT INTO "rgma_batches" VALUES(1745156648960027,1,1,1798738517028,4952338517028,X'005B5B312C302E352C226B657074222C22323032362D31322D33312031373A33353A31372E303238222C22323132362D31322D30372031373A33353A31372E303238222C223132372E302E302E313A3339303339222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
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
    data TEXT NOT NULL, replaced BIGINT NOT NULL DEFAULT 0,
    UNIQUE (relation, producer)
);
INSERT INTO "rgma_entries" VALUES(8979966411142357,87478574,1746939115,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2026-12-31T17:35:17Z","reopenings":0}',0);
INSERT INTO "rgma_entries" VALUES(1745156648960027,481340967,881092793,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2026-12-31T17:35:17.021Z","reopenings":0}',0);
CREATE TABLE rgma_producers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (owner, name)
);
INSERT INTO "rgma_producers" VALUES(87478574,3772228078191771649,'p',1798738517005,'{"id":87478574,"owner":"usr_38pd5edt60001","name":"p","kind":"database","buffer":null,"ttl":"15m","closed_at":null,"reopenings":0,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null,"source":null}');
INSERT INTO "rgma_producers" VALUES(481340967,3772228078191771649,NULL,1798738517028,'{"id":481340967,"owner":"usr_38pd5edt60001","name":null,"kind":"database","buffer":null,"ttl":"15m","closed_at":null,"reopenings":0,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null,"source":null}');
CREATE TABLE rgma_tables (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, data TEXT NOT NULL);
INSERT INTO "rgma_tables" VALUES(1746939115,'t','{"id":1746939115,"definition":{"name":"T","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":9,"not_null":false,"primary_key":false}]},"owner":"usr_38pd5edt60001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2026-12-31T17:35:16.997Z","revision":0,"dropped_places":[],"indexes":[],"view_of":null,"is_of_object_class":false}');
INSERT INTO "rgma_tables" VALUES(881092793,'altered','{"id":881092793,"definition":{"name":"Altered","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":null,"not_null":false,"primary_key":false}]},"owner":"usr_38pd5edt60001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2026-12-31T17:35:17.01Z","revision":1,"dropped_places":[1],"indexes":[],"view_of":null,"is_of_object_class":false}');
INSERT INTO "rgma_tables" VALUES(1215578290,'words','{"id":1215578290,"definition":{"name":"Words","columns":[{"name":"word","type":"VARCHAR","size":null,"not_null":false,"primary_key":false}]},"owner":"usr_38pd5edt60001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2026-12-31T17:35:17.015Z","revision":0,"dropped_places":[],"indexes":[],"view_of":{"id":881092793,"name":"Altered"},"is_of_object_class":false}');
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
INSERT INTO "scopes" VALUES('xsieve','',3772228078277755905,NULL,1798738516940,3772228078277754881,'{"reviewed":2,"rule":3172785906,"edition":1,"usual_root":"xsieve","published_at":"2026-12-31T17:35:16.94Z","digest":"EilUQ6NhH7jU3hr0hMlVidbqgThGezQhn1sutqrNBmc","records":1,"publications":1,"live_alerts":0,"first_published_at":"2026-12-31T17:35:16.94Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('cron','',3772228078279853057,NULL,1798738516941,3772228078279852033,'{"reviewed":2,"rule":2119190535,"edition":1,"published_at":"2026-12-31T17:35:16.941Z","digest":"B9Af1yioeC_3o-96z-jzJtmHPqHqzsYHnygfTuzWzuU","records":0,"publications":1,"live_alerts":0,"first_published_at":"2026-12-31T17:35:16.941Z","stale":false,"warning":"split selects no element, so the publication holds no record","told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('v','',3772228078361645057,1798752916980,1798738516980,3772228078361644033,'{"reviewed":7,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2026-12-31T17:35:16.98Z","digest":"zogUkm8-ZqJ_Rdpi1B7vKls4hTXWzXewfHJrYGlk1yk","records":2,"publications":1,"live_alerts":2,"first_published_at":"2026-12-31T17:35:16.98Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('jobs','',3772228078581846017,NULL,1798738517085,NULL,'{"reviewed":12,"rule":2565929389,"edition":1,"published_at":"2026-12-31T17:35:17.085Z","digest":"51cEsNpoNKk0EfQLrQhB1tjeoWrYzbBIlji4JScVgck","records":1,"publications":2,"live_alerts":0,"first_published_at":"2026-12-31T17:35:17.057Z","stale":false,"told_stale":{},"over_budget":[]}',0);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "secrets" VALUES('links','IeEOjv8KZssPagxZzzLNl3QAhkVzoGaaLKmYypv3UHs');
CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('JJ1-6B92ZUbLj6qJ2o-8P72DASN4-wmsvugus-eYANc',3772228078273560577,3772228078271463425,'api',NULL,'{"id":"tok_38pd5edwm0001","name":"first","view":null,"scope":null,"created_at":"2026-12-31T17:35:16.938Z","expires_at":null}');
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
INSERT INTO "wsn_messages" VALUES(1,'0f2ac260ad6d08b46352674913232744',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A33393033392F77736E2F737562736372697074696F6E732F7375625F333870643565653367303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A33393033392F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E756E7365656E3C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
INSERT INTO "wsn_messages" VALUES(2,'0f2ac260ad6d08b46352674913232744',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A33393033392F77736E2F737562736372697074696F6E732F7375625F333870643565653367303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A33393033392F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E6265666F72653C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
CREATE TABLE wsn_publishers (
    id TEXT PRIMARY KEY,
    inbox TEXT NOT NULL UNIQUE,
    owner BIGINT NOT NULL,
    ends_at BIGINT,
    -- A node is dealing with the publisher until then.
    held_until BIGINT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "wsn_publishers" VALUES('ef75cec63f750faaee90c4832112bd4e','ebfee27bcf5e380a48128e04b84bd82f',3772228078191771649,NULL,0,'{"id":"ef75cec63f750faaee90c4832112bd4e","inbox":"ebfee27bcf5e380a48128e04b84bd82f","owner":"usr_38pd5edt60001","name":"batch","publisher":null,"topics":[{"text":"jobs","namespaces":{},"topic":{"namespace":"","path":"jobs"},"xpath":"/*[@namespace = ''''] and /jobs/@topic"}],"demand":false,"version":"soap1.1","ends_at":null,"created_at":"2026-12-31T17:35:17.062Z","upstream":{"subscriptions":[],"is_paused":false,"due_at":"1970-01-01T00:00:00Z","failure":null}}');
CREATE TABLE wsn_pull_points (key TEXT PRIMARY KEY, owner BIGINT NOT NULL, waiting BIGINT NOT NULL, used_at BIGINT NOT NULL);
INSERT INTO "wsn_pull_points" VALUES('0f2ac260ad6d08b46352674913232744',3772228078191771649,2,3597477034092);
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
INSERT INTO "sqlite_sequence" VALUES('audit',11);
INSERT INTO "sqlite_sequence" VALUES('notices',3);
INSERT INTO "sqlite_sequence" VALUES('deliveries',3);
INSERT INTO "sqlite_sequence" VALUES('wsn_messages',2);
INSERT INTO "sqlite_sequence" VALUES('pattern_queue',1);
COMMIT;
