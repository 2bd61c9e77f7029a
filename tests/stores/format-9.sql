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
, grounds BIGINT NOT NULL DEFAULT 0, severity BIGINT NOT NULL DEFAULT 1, host TEXT);
INSERT INTO "alerts" VALUES(3772338816486998017,3772338816466026497,3772338816294060033,'v','','a',1798791321033,0,NULL,1,0,3772338816486999041,3772338816487002113,X'01008AA0EBD60F0182908092D78A85DA681A0001046C6F61640139000000000000000101828080EED68A85DA680092D78A85DA680000000001',0,1,NULL);
INSERT INTO "alerts" VALUES(3772338816487000065,3772338816466026497,3772338816294060033,'v','','b',1798791321033,0,NULL,1,0,3772338816486999041,3772338816487002113,X'01008AA0EBD60F0182908092D78A85DA681A0101046C6F61640139000000000000000101828080EED68A85DA680092D78A85DA680000000001',0,1,NULL);
INSERT INTO "alerts" VALUES(3772338816700907521,3772338816673644545,3772338816294060033,'jobs','',NULL,1798791321135,4,1798791321135,0,0,3772338816700908545,3772338816700910593,X'0100ADF3C3C70901829080DED88A85DA680D0001016D06756E7365656E000106756E7365656E0000000000000000',0,1,NULL);
INSERT INTO "alerts" VALUES(3772338816778502145,3772338816673644545,3772338816294060033,'jobs','',NULL,1798791321172,4,1798791321172,0,0,3772338816778503169,3772338816778506241,X'0100ADF3C3C70901829080A8D98A85DA680D0001016D066265666F72650001066265666F72650000000000000000',0,1,NULL);
INSERT INTO "alerts" VALUES(3772338816778504193,3772338816732364801,3772338816294060033,'jobs','',NULL,1798791321172,4,1798791321172,0,0,3772338816778503169,3772338816778506241,X'0100ADF3C3C70901829080A8D98A85DA680D0001016D066265666F726500000000000000000000',0,1,NULL);
INSERT INTO "alerts" VALUES(3772338827148918785,3772338827062935553,3772338816294060033,'queue','','1',1798791326117,0,NULL,1,0,3772338827148919809,3772338827148921857,X'0100CE88A29E0C01829080CAA68B85DA681C0000000000000000000101828080EED68A85DA6800CAA68B85DA680000000001',2,1,NULL);
INSERT INTO "alerts" VALUES(3772338827348148225,3772338827276845057,3772338827178278913,'heat','','cpu',1798791326212,0,NULL,1,1,3772338827348149249,3772338827367022593,X'01008AA0EBD60F0182908088A88B85DA68260001017402393500000000010561646D696E98A88B85DA68000000000102828080EED68A85DA6882808096A78B85DA680088A88B85DA68000000000102010472316E3501828080D8A78B85DA6802010561646D696E00',0,2,'r1n5');
CREATE TABLE audit (sequence INTEGER PRIMARY KEY AUTOINCREMENT, at BIGINT NOT NULL, actor TEXT, act TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES(1,1798791320936,NULL,'view.put','cron','readers: all users; writers: []; fields: description, key, recipe, split');
INSERT INTO "audit" VALUES(2,1798791320936,NULL,'view.put','xsieve','readers: []; writers: []; fields: description, key, readers, split');
INSERT INTO "audit" VALUES(3,1798791320941,NULL,'user.create','admin','admin');
INSERT INTO "audit" VALUES(4,1798791320988,'admin','user.create','ada','subscriber');
INSERT INTO "audit" VALUES(5,1798791320996,'admin','view.put','v','readers: all users; writers: []; fields: key, split');
INSERT INTO "audit" VALUES(6,1798791321015,'admin','channel.create','feed','of admin; fields: kind');
INSERT INTO "audit" VALUES(7,1798791321023,'admin','subscription.create','Load','of admin; fields: channels, name, view, xpath');
INSERT INTO "audit" VALUES(8,1798791321047,'admin','view.put','rows','readers: all users; writers: []; fields: columns, key, split');
INSERT INTO "audit" VALUES(9,1798791321059,'admin','table.create','T','');
INSERT INTO "audit" VALUES(10,1798791321075,'admin','table.create','Altered','');
INSERT INTO "audit" VALUES(11,1798791321082,'admin','table.create','Words','');
INSERT INTO "audit" VALUES(12,1798791321104,'admin','table.change','Altered','drop the column old');
INSERT INTO "audit" VALUES(13,1798791321122,'admin','subscription.create','SOAP: jobs','of admin; fields: channels, interval, kind, name, notify, remind_after, soap, strict, view, watch, xpath');
INSERT INTO "audit" VALUES(14,1798791321131,'admin','view.put','jobs','readers: all users; writers: []; fields: mode');
INSERT INTO "audit" VALUES(15,1798791321150,'admin','subscription.create','Job','of admin; fields: name, view, xpath');
INSERT INTO "audit" VALUES(16,1798791321161,'admin','subscription.create','Two','of admin; fields: kind, message, name, pattern');
INSERT INTO "audit" VALUES(17,1798791321180,'admin','view.put','counts','readers: all users; writers: []; fields: fields, key, split');
INSERT INTO "audit" VALUES(18,1798791321189,'admin','subscription.create','Fell','of admin; fields: name, view, xpath');
INSERT INTO "audit" VALUES(19,1798791326069,'admin','view.put','queue','readers: []; writers: []; belongs_to: @of; fields: belongs_to, key, readers, split');
INSERT INTO "audit" VALUES(20,1798791326076,'admin','subscription.create','queue','fields: audience, name, view, xpath');
INSERT INTO "audit" VALUES(21,1798791326086,'admin','view.put','ended','readers: []; writers: []; belongs_to: @of; fields: belongs_to, key, mode, readers, split');
INSERT INTO "audit" VALUES(22,1798791326093,'admin','subscription.create','ended','fields: audience, name, view, xpath');
INSERT INTO "audit" VALUES(23,1798791326131,'admin','team.put','ops','admin');
INSERT INTO "audit" VALUES(24,1798791326131,'admin','rotation.put','ops','admin; every 7d from 2027-01-04 09:00 Europe/Rome');
INSERT INTO "audit" VALUES(25,1798791326131,NULL,'team.hand_over','ops','admin');
INSERT INTO "audit" VALUES(26,1798791326155,'admin','channel.create','wall','of ops; fields: kind, min_severity, name, team');
INSERT INTO "audit" VALUES(27,1798791326169,'admin','view.put','heat','readers: all users; writers: []; fields: host, key, split');
INSERT INTO "audit" VALUES(28,1798791326178,'admin','subscription.create','Heat','of ops; fields: channels, critical_when, interval, name, team, view, xpath');
INSERT INTO "audit" VALUES(29,1798791326188,'admin','silence.create','(no name)','fields: everyone, for, host, schedule, starts_at, timezone, xpath');
INSERT INTO "audit" VALUES(30,1798791326233,'admin','view.put','spare','readers: all users; writers: []');
CREATE TABLE awaited_records (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT,
    depth BIGINT NOT NULL,
    event TEXT NOT NULL,
    at BIGINT NOT NULL
);
INSERT INTO "awaited_records" VALUES(3772338827163600897,'newcomer','ended','','2',1,'<c><j n="2" of="newcomer"/></c>',3597582652248);
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
INSERT INTO "catalog" VALUES(3772338816283574273,1,1798791320936,'{"view":{"id":3772338816283574273,"name":"cron","owner":null,"configured":true,"spec":{"description":"Services that call in","recipe":"heartbeat","mode":"snapshot","split":"/heartbeats/service","key":"@name","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":1,"created_at":"2027-01-01T08:15:20.936Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338816283575297,1,1798791320936,'{"view":{"id":3772338816283575297,"name":"xsieve","owner":null,"configured":true,"spec":{"description":"The broker''s own sources, scopes and channels","recipe":null,"mode":"snapshot","split":"/xsieve/*","key":"concat(name(), '' '', @name)","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":[],"writers":[]},"since":1,"created_at":"2027-01-01T08:15:20.936Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338816294060033,19,1798791326102,'{"user":{"id":"usr_38pga5apt0001","name":"admin","role":"admin","profile":{"interval":"0s","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false,"critical_waits":false},"password_hash":null,"identity":null,"has_unverified_name":false,"disabled":null,"origin":"local","directory_id":null,"own_role":null,"choices":{"sub_38pga5mrt0001":{"channels":null,"opted_out":true}},"created_at":"2027-01-01T08:15:20.941Z"}}');
INSERT INTO "catalog" VALUES(3772338816392626177,3,1798791320988,'{"user":{"id":"usr_38pga5asr0001","name":"ada","role":"subscriber","profile":{"interval":"5m","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false,"critical_waits":false},"password_hash":null,"identity":null,"has_unverified_name":false,"disabled":null,"origin":"local","directory_id":null,"own_role":null,"created_at":"2027-01-01T08:15:20.988Z"}}');
INSERT INTO "catalog" VALUES(3772338816409405441,4,1798791320996,'{"view":{"id":3772338816409405441,"name":"v","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":4,"created_at":"2027-01-01T08:15:20.996Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338816449249281,6,1798791321015,'{"channel":{"id":"ch_38pga5ave0001","user":"usr_38pga5apt0001","spec":{"kind":"feed","address":"","name":null,"team":null,"format":null,"token":null,"headers":{},"body":null,"content_type":null,"max_items":null,"events":null,"min_severity":null,"on_call":false,"disabled":false},"verified":true,"confirmed":false,"is_site_address":false,"hears_acknowledgements":false,"keeps_incidents":false,"disabled_because":null,"secret":"R0V456IAtIEy3YKVPEfh27JkmmCP6Uk0qVgH3gKUtPk","retiring":null,"created_at":"2027-01-01T08:15:21.015Z"}}');
INSERT INTO "catalog" VALUES(3772338816466026497,7,1798791321023,'{"subscription":{"id":"sub_38pga5avy0001","owner":"usr_38pga5apt0001","spec":{"kind":"xpath","name":"Load","view":"v","xpath":"//h[@load > 5]","channels":["ch_38pga5ave0001"],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":7,"created_at":"2027-01-01T08:15:21.023Z"}}');
INSERT INTO "catalog" VALUES(3772338816516358145,8,1798791321047,'{"view":{"id":3772338816516358145,"name":"rows","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"//row","key":"n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":["n","state"],"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":8,"created_at":"2027-01-01T08:15:21.047Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338816673644545,9,1798791321122,'{"subscription":{"id":"sub_38pga5b240001","owner":"usr_38pga5apt0001","spec":{"kind":"wsn","name":"SOAP: jobs","view":"jobs","xpath":"/*","channels":["ch_38pga5b240101"],"team":null,"namespaces":{},"strict":true,"scopes":null,"notify":["matched","changed"],"key":null,"watch":".","clear":null,"message":null,"remind_after":null,"for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"soap":{"topic":{"namespace":"","path":"jobs"},"topics":null,"paused":false,"ends_at":null},"builder":null},"since":9,"created_at":"2027-01-01T08:15:21.122Z"}}');
INSERT INTO "catalog" VALUES(3772338816673645569,9,1798791321122,'{"channel":{"id":"ch_38pga5b240101","user":"usr_38pga5apt0001","spec":{"kind":"wsn","address":"pullpoint:7dd402174f1a8eef6231cedc7c537ec4","name":null,"team":null,"format":"soap1.1","token":null,"headers":{},"body":null,"content_type":null,"max_items":null,"events":null,"min_severity":null,"on_call":false,"disabled":false},"verified":true,"confirmed":false,"is_site_address":false,"hears_acknowledgements":false,"keeps_incidents":false,"disabled_because":null,"secret":"whsec_4wTuNJbHBksrWB4910XccuISD92VBs2B8f0pS/pS8rk=","retiring":null,"consumer":{"is_raw":false,"parameters":""},"created_at":"2027-01-01T08:15:21.122Z"}}');
INSERT INTO "catalog" VALUES(3772338816692518913,10,1798791321131,'{"view":{"id":3772338816692518913,"name":"jobs","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":null,"key":null,"remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":10,"created_at":"2027-01-01T08:15:21.131Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338816732364801,11,1798791321150,'{"subscription":{"id":"sub_38pga5b3w0001","owner":"usr_38pga5apt0001","spec":{"kind":"xpath","name":"Job","view":"jobs","xpath":"/m","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":11,"created_at":"2027-01-01T08:15:21.15Z"}}');
INSERT INTO "catalog" VALUES(3772338816755433473,12,1798791321161,'{"subscription":{"id":"sub_38pga5b4j0001","owner":"usr_38pga5apt0001","spec":{"kind":"pattern","name":"Two","view":"","xpath":"","pattern":{"detect":"SEQ(j, j)","events":{"j":{"subscription":"sub_38pga5b3w0001","on":"matched","key":null}},"context":"chronicle","same":[],"within":null},"channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":"{event[1]//m} {event[2]//m}","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":12,"created_at":"2027-01-01T08:15:21.161Z"}}');
INSERT INTO "catalog" VALUES(3772338816795279361,13,1798791321180,'{"view":{"id":3772338816795279361,"name":"counts","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"fields":{"twice":"2 * @count"},"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":13,"created_at":"2027-01-01T08:15:21.18Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338816814153729,14,1798791321189,'{"subscription":{"id":"sub_38pga5b6a0001","owner":"usr_38pga5apt0001","spec":{"kind":"xpath","name":"Fell","view":"counts","xpath":"//h[@twice < previous(@twice)]","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":14,"created_at":"2027-01-01T08:15:21.189Z"}}');
INSERT INTO "catalog" VALUES(3772338827048255489,20,1798791326131,'{"view":{"id":3772338827048255489,"name":"queue","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/j","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"belongs_to":"@of","readers":[],"writers":[]},"since":20,"created_at":"2027-01-01T08:15:26.069Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338827062935553,16,1798791326076,'{"subscription":{"id":"sub_38pga5mqr0001","owner":"usr_38pga5apt0001","spec":{"kind":"xpath","name":"queue","view":"queue","xpath":"//j","channels":[],"team":null,"audience":"owners","namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":16,"created_at":"2027-01-01T08:15:26.076Z"}}');
INSERT INTO "catalog" VALUES(3772338827083907073,20,1798791326131,'{"view":{"id":3772338827083907073,"name":"ended","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":"/c/j","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"belongs_to":"@of","readers":[],"writers":[]},"since":20,"created_at":"2027-01-01T08:15:26.086Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338827098587137,18,1798791326093,'{"subscription":{"id":"sub_38pga5mrt0001","owner":"usr_38pga5apt0001","spec":{"kind":"xpath","name":"ended","view":"ended","xpath":"//j","channels":[],"team":null,"audience":"owners","namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":18,"created_at":"2027-01-01T08:15:26.093Z"}}');
INSERT INTO "catalog" VALUES(3772338827178278913,20,1798791326131,'{"team":{"id":"team_38pga5mv60001","name":"ops","members":["usr_38pga5apt0001"],"follows_group":false,"rotation":{"members":["usr_38pga5apt0001"],"period":"7d","hand_over":"2027-01-04 09:00","zone":"Europe/Rome","overrides":[]},"duty":{"on_call":"usr_38pga5apt0001","next":null},"duty_as_of":"2027-01-01T08:15:26.131Z"}}');
INSERT INTO "catalog" VALUES(3772338827228610561,21,1798791326155,'{"channel":{"id":"ch_38pga5mwp0001","user":"team_38pga5mv60001","spec":{"kind":"feed","address":"","name":"wall","team":"ops","format":null,"token":null,"headers":{},"body":null,"content_type":null,"max_items":null,"events":null,"min_severity":"critical","on_call":false,"disabled":false},"verified":true,"confirmed":false,"is_site_address":false,"hears_acknowledgements":true,"keeps_incidents":false,"disabled_because":null,"secret":"1_v-dWHRHeNZrtgGwMjaQOxPOSc8mqhE1iQlZU8ius8","retiring":null,"created_at":"2027-01-01T08:15:26.155Z"}}');
INSERT INTO "catalog" VALUES(3772338827257970689,22,1798791326169,'{"view":{"id":3772338827257970689,"name":"heat","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","host":"@host","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":22,"created_at":"2027-01-01T08:15:26.169Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338827276845057,23,1798791326178,'{"subscription":{"id":"sub_38pga5my40001","owner":"team_38pga5mv60001","spec":{"kind":"xpath","name":"Heat","view":"heat","xpath":"//h[@t > 70]","channels":["ch_38pga5mwp0001","@on-call"],"team":"ops","namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"critical_when":"@t > 90","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"builder":null},"since":23,"created_at":"2027-01-01T08:15:26.178Z"}}');
INSERT INTO "catalog" VALUES(3772338827297816577,24,1798791326188,'{"silence":{"id":"sil_38pga5myr0001","name":null,"owner":"usr_38pga5apt0001","is_for_everyone":true,"subscription":null,"view":null,"scope":null,"key":null,"host":"r2n[01-40]","xpath":"@t < 99","starts_at":"2027-01-01T08:15:26.188Z","ends_at":null,"recurrence":{"schedule":"0 6 * * tue","lasting":"2h","zone":"UTC"},"comment":null,"created_by":"admin"}}');
INSERT INTO "catalog" VALUES(3772338827392188417,25,1798791326233,'{"view":{"id":3772338827392188417,"name":"spare","owner":"usr_38pga5apt0001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":null,"key":null,"remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":25,"created_at":"2027-01-01T08:15:26.233Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772338827392189441,25,1798791326233,'{"manifest":{"id":3772338827392189441,"label":"south","is_of_administrators":true,"things":[3772338827392188417]}}');
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO "counters" VALUES('catalog',25);
INSERT INTO "counters" VALUES('starts',1);
INSERT INTO "counters" VALUES('alive_at',1798791326239);
INSERT INTO "counters" VALUES('journal',9);
INSERT INTO "counters" VALUES('tidied_at',0);
INSERT INTO "counters" VALUES('packed_at',0);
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
INSERT INTO "deliveries" VALUES(1,3772338816505872385,3772338816449249281,3772338816294060033,'report','delivered',1798791321042,2,'{"attempts":[{"at":"2027-01-01T08:15:21.053Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33387067613561767930303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32312E3033335A222C22616C657274223A22616C5F33387067613561776A30303031222C226B6579223A2261222C2264657461696C73223A7B2265223A5B333737323333383831363438363939393034312C32362C305D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D2C7B22737562736372697074696F6E223A227375625F33387067613561767930303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32312E3033335A222C22616C657274223A22616C5F33387067613561776A30323031222C226B6579223A2262222C2264657461696C73223A7B2265223A5B333737323333383831363438363939393034312C32362C315D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F33387067613561767930303031223A7B226964223A227375625F33387067613561767930303031222C226E616D65223A224C6F6164222C227374617465223A226D617463686564222C226F70656E223A327D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(2,3772338816711393281,3772338816673645569,3772338816294060033,'report','delivered',1798791321140,1,'{"attempts":[{"at":"2027-01-01T08:15:21.147Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33387067613562323430303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32312E3133355A222C22616C657274223A22616C5F33387067613562327930303031222C2264657461696C73223A7B2265223A5B333737323333383831363730303930383534352C31332C305D2C2276223A5B5B226D222C22756E7365656E225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A22756E7365656E227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F33387067613562323430303031223A7B226964223A227375625F33387067613562323430303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(3,3772338816795280385,3772338816673645569,3772338816294060033,'report','delivered',1798791321179,1,'{"attempts":[{"at":"2027-01-01T08:15:21.188Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F33387067613562323430303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32312E3137325A222C22616C657274223A22616C5F33387067613562353830303031222C2264657461696C73223A7B2265223A5B333737323333383831363737383530333136392C31332C305D2C2276223A5B5B226D222C226265666F7265225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A226265666F7265227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F33387067613562323430303031223A7B226964223A227375625F33387067613562323430303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(4,3772338827163601921,3772338816449249281,3772338816294060033,'report','delivered',1798791326122,1,'{"attempts":[{"at":"2027-01-01T08:15:26.129Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706761356D717230303031222C2276696577223A227175657565222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32362E3131375A222C22616C657274223A22616C5F3338706761356D746130303031222C226B6579223A2231222C2264657461696C73223A7B2265223A5B333737323333383832373134383931393830392C32382C305D2C2276223A5B5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C2267726F756E6473223A2261756469656E6365227D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706761356D717230303031223A7B226964223A227375625F3338706761356D717230303031222C226E616D65223A227175657565222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(5,3772338827195057153,3772338816449249281,3772338816294060033,'report','delivered',1798791326139,1,'{"attempts":[{"at":"2027-01-01T08:15:26.147Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F30303030303030303030303030222C2276696577223A22222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226F6E5F63616C6C222C226174223A22323032372D30312D30315430383A31353A32362E3133315A222C2264657461696C73223A7B2265223A6E756C6C2C2276223A5B5D2C226D657373616765223A22796F7520617265206F6E2063616C6C20666F72206F707320756E74696C2034204A616E2030383A303020555443222C2277617463686564223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F30303030303030303030303030223A7B226964223A227375625F30303030303030303030303030222C226E616D65223A22787369657665222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(6,3772338827362829313,3772338827228610561,3772338827178278913,'report','delivered',1798791326219,1,'{"attempts":[{"at":"2027-01-01T08:15:26.226Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706761356D793430303031222C2276696577223A2268656174222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32362E3231325A222C22616C657274223A22616C5F3338706761356E303830303031222C226B6579223A22637075222C2264657461696C73223A7B2265223A5B333737323333383832373334383134393234392C33382C305D2C2276223A5B5B2274222C223935225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A22637269746963616C222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A2272316E35222C2261636B6E6F776C65646765645F6279223A6E756C6C2C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73657D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706761356D793430303031223A7B226964223A227375625F3338706761356D793430303031222C226E616D65223A2248656174222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(7,3772338827362828289,3772338816449249281,3772338816294060033,'report','delivered',1798791326219,1,'{"attempts":[{"at":"2027-01-01T08:15:26.225Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706761356D793430303031222C2276696577223A2268656174222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32362E3231325A222C22616C657274223A22616C5F3338706761356E303830303031222C226B6579223A22637075222C2264657461696C73223A7B2265223A5B333737323333383832373334383134393234392C33382C305D2C2276223A5B5B2274222C223935225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A22637269746963616C222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A2272316E35222C2261636B6E6F776C65646765645F6279223A6E756C6C2C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73657D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706761356D793430303031223A7B226964223A227375625F3338706761356D793430303031222C226E616D65223A2248656174222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
INSERT INTO "deliveries" VALUES(8,3772338827381702657,3772338827228610561,3772338827178278913,'report','delivered',1798791326228,1,'{"attempts":[{"at":"2027-01-01T08:15:26.234Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706761356D793430303031222C2276696577223A2268656174222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A2261636B6E6F776C6564676564222C226174223A22323032372D30312D30315430383A31353A32362E3232315A222C22616C657274223A22616C5F3338706761356E303830303031222C226B6579223A22637075222C226F70656E65645F6174223A22323032372D30312D30315430383A31353A32362E3231325A222C2264657461696C73223A7B2265223A6E756C6C2C2276223A5B5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A22637269746963616C222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A2272316E35222C2261636B6E6F776C65646765645F6279223A2261646D696E222C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73657D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706761356D793430303031223A7B226964223A227375625F3338706761356D793430303031222C226E616D65223A2248656174222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL);
CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
INSERT INTO "events" VALUES(3772338816486999041,1798791321033,X'0001001A3C633E3C68206E3D226122206C6F61643D2239222F3E3C2F633E09116222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "events" VALUES(3772338816700908545,1798791321135,X'0001000D3C6D3E756E7365656E3C2F6D3E');
INSERT INTO "events" VALUES(3772338816778503169,1798791321172,X'0001000D3C6D3E6265666F72653C2F6D3E');
INSERT INTO "events" VALUES(3772338827148919809,1798791326117,X'0001001C3C633E3C6A206E3D223122206F663D2261646D696E222F3E3C2F633E');
INSERT INTO "events" VALUES(3772338827348149249,1798791326212,X'000100263C633E3C68206E3D226370752220686F73743D2272316E352220743D223935222F3E3C2F633E');
CREATE TABLE headers (digest TEXT PRIMARY KEY, used_at BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE heartbeats (
    view TEXT NOT NULL,
    service TEXT NOT NULL,
    called_at BIGINT,
    -- Moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL, last_run TEXT,
    PRIMARY KEY (view, service)
);
INSERT INTO "heartbeats" VALUES('cron','backup',1798791321040,1798791321040,'{"exit":1,"seconds":2.5,"output":""}');
CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
, packed BIGINT NOT NULL DEFAULT 0, base BIGINT, repeats BIGINT);
INSERT INTO "history" VALUES(3772338816401014785,'xsieve','',1798791320992,81,X'003C7873696576653E0A3C736F75726365206E616D653D2263726F6E222073746174653D226F6B22206B696E643D226865617274626561742220766965773D2263726F6E222F3E0A3C2F7873696576653E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338816409403393,'cron','',1798791320996,14,X'003C686561727462656174732F3E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338816487001089,'v','',1798791321033,46,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C68206E3D226222206C6F61643D2239222F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338816700909569,'jobs','',1798791321135,14,X'003C6D3E756E7365656E3C2F6D3E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338816778505217,'jobs','',1798791321172,14,X'003C6D3E6265666F72653C2F6D3E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338816833028097,'counts','',1798791321198,12,X'01AB020400AB020001000100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816847708161,'counts','',1798791321205,0,X'',1,NULL,3772338816833028097);
INSERT INTO "history" VALUES(3772338816862388225,'counts','',1798791321212,15,X'01AB02060013029702000200020100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816877068289,'counts','',1798791321219,15,X'01AB02060013029702000200040100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816891748353,'counts','',1798791321226,15,X'01AB02060013029702000200060100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816906428417,'counts','',1798791321233,15,X'01AB02060013029702000200080100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816921108481,'counts','',1798791321240,15,X'01AB020600130297020002000A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816935788545,'counts','',1798791321247,15,X'01AB020600130297020002000C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816950468609,'counts','',1798791321254,15,X'01AB020600130297020002000E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816965148673,'counts','',1798791321261,15,X'01AB02060013029702000200100100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816979828737,'counts','',1798791321268,15,X'01AB02060013029702000200120100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338816994508801,'counts','',1798791321275,15,X'01AC02060013029702000200140100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817007091713,'counts','',1798791321281,15,X'01AC02060013029702000200160100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817019674625,'counts','',1798791321287,15,X'01AC02060013029702000200180100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817034354689,'counts','',1798791321294,15,X'01AC020600130297020002001A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817049034753,'counts','',1798791321301,15,X'01AC020600130297020002001C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817061617665,'counts','',1798791321307,15,X'01AC020600130297020002001E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817074200577,'counts','',1798791321313,15,X'01AC02060013029702000200200100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817084686337,'counts','',1798791321318,15,X'01AC02060013029702000200220100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817097269249,'counts','',1798791321324,15,X'01AC02060013029702000200240100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817109852161,'counts','',1798791321330,15,X'01AC02060013029702000200260100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817124532225,'counts','',1798791321337,15,X'01AC02060013029702000200280100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817139212289,'counts','',1798791321344,15,X'01AC020600130297020002002A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817151795201,'counts','',1798791321350,15,X'01AC020600130297020002002C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817166475265,'counts','',1798791321357,15,X'01AC020600130297020002002E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817179058177,'counts','',1798791321363,15,X'01AC02060013029702000200300100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817193738241,'counts','',1798791321370,15,X'01AC02060013029702000200320100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817208418305,'counts','',1798791321377,15,X'01AC02060013029702000200340100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817225195521,'counts','',1798791321385,15,X'01AC02060013029702000200360100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817239875585,'counts','',1798791321392,15,X'01AC02060013029702000200380100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817254555649,'counts','',1798791321399,15,X'01AC020600130297020002003A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817269235713,'counts','',1798791321406,15,X'01AC020600130297020002003C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817283915777,'counts','',1798791321413,15,X'01AC020600130297020002003E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817300692993,'counts','',1798791321421,15,X'01AC02060013029702000200400100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817315373057,'counts','',1798791321428,15,X'01AC02060013029702000200420100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817330053121,'counts','',1798791321435,15,X'01AC02060013029702000200440100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817342636033,'counts','',1798791321441,15,X'01AC02060013029702000200460100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817357316097,'counts','',1798791321448,15,X'01AC02060013029702000200480100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817367801857,'counts','',1798791321453,15,X'01AC020600130297020002004A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817380384769,'counts','',1798791321459,15,X'01AC020600130297020002004C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817395064833,'counts','',1798791321466,15,X'01AC020600130297020002004E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817407647745,'counts','',1798791321472,15,X'01AC02060013029702000200500100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817422327809,'counts','',1798791321479,15,X'01AC02060013029702000200520100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817434910721,'counts','',1798791321485,15,X'01AC02060013029702000200540100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817449590785,'counts','',1798791321492,15,X'01AC02060013029702000200560100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817464270849,'counts','',1798791321499,15,X'01AC02060013029702000200580100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817476853761,'counts','',1798791321505,15,X'01AC020600130297020002005A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817491533825,'counts','',1798791321512,15,X'01AC020600130297020002005C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817504116737,'counts','',1798791321518,15,X'01AC020600130297020002005E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817516699649,'counts','',1798791321524,15,X'01AC02060013029702000200600100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817529282561,'counts','',1798791321530,15,X'01AC02060013029702000200620100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817541865473,'counts','',1798791321536,15,X'01AC02060013029702000200640100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817556545537,'counts','',1798791321543,15,X'01AC02060013029702000200660100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817569128449,'counts','',1798791321549,15,X'01AC02060013029702000200680100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817581711361,'counts','',1798791321555,15,X'01AC020600130297020002006A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817596391425,'counts','',1798791321562,15,X'01AC020600130297020002006C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817608974337,'counts','',1798791321568,15,X'01AC020600130297020002006E0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817623654401,'counts','',1798791321575,15,X'01AC02060013029702000200700100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817638334465,'counts','',1798791321582,15,X'01AC02060013029702000200720100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817653014529,'counts','',1798791321589,15,X'01AC02060013029702000200740100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817667694593,'counts','',1798791321596,15,X'01AC02060013029702000200760100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817682374657,'counts','',1798791321603,15,X'01AC02060013029702000200780100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817697054721,'counts','',1798791321610,15,X'01AC020600130297020002007A0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338817711734785,'counts','',1798791321617,15,X'01AC020600130297020002007C0100',1,3772338826899357697,NULL);
INSERT INTO "history" VALUES(3772338826968563713,'cron','',1798791326031,117,X'003C686561727462656174733E3C73657276696365206E616D653D226261636B7570222073746174653D22616C6976652220657869743D223122207365636F6E64733D22322E35223E3C6F75747075742F3E3C6C6173745F6C696E652F3E3C2F736572766963653E3C2F686561727462656174733E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338827014701057,'counts','',1798791326053,301,X'003C633E3C68206E3D22612220636F756E743D223633222F3E3C68206E3D2237393139222F3E3C68206E3D223135383338222F3E3C68206E3D223233373537222F3E3C68206E3D223331363736222F3E3C68206E3D223339353935222F3E3C68206E3D223437353134222F3E3C68206E3D223535343333222F3E3C68206E3D223633333532222F3E3C68206E3D223731323731222F3E3C68206E3D223739313930222F3E3C68206E3D223837313039222F3E3C68206E3D223935303238222F3E3C68206E3D22313032393437222F3E3C68206E3D22313130383636222F3E3C68206E3D22313138373835222F3E3C68206E3D22313236373034222F3E3C68206E3D22313334363233222F3E3C68206E3D22313432353432222F3E3C68206E3D22313530343631222F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338827031478273,'counts','',1798791326061,301,X'003C633E3C68206E3D22612220636F756E743D223634222F3E3C68206E3D2237393139222F3E3C68206E3D223135383338222F3E3C68206E3D223233373537222F3E3C68206E3D223331363736222F3E3C68206E3D223339353935222F3E3C68206E3D223437353134222F3E3C68206E3D223535343333222F3E3C68206E3D223633333532222F3E3C68206E3D223731323731222F3E3C68206E3D223739313930222F3E3C68206E3D223837313039222F3E3C68206E3D223935303238222F3E3C68206E3D22313032393437222F3E3C68206E3D22313130383636222F3E3C68206E3D22313138373835222F3E3C68206E3D22313236373034222F3E3C68206E3D22313334363233222F3E3C68206E3D22313432353432222F3E3C68206E3D22313530343631222F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338827148920833,'queue','',1798791326117,29,X'003C633E3C6A206E3D273127206F663D2761646D696E272F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338827163598849,'ended','',1798791326124,32,X'003C633E3C6A206E3D273227206F663D276E6577636F6D6572272F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772338827348150273,'heat','',1798791326212,39,X'003C633E3C68206E3D276370752720686F73743D2772316E352720743D273935272F3E3C2F633E',0,NULL,NULL);
CREATE TABLE history_bases (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "history_bases" VALUES(3772338826899357697,'counts','',1798791321198,300,X'003C633E3C68206E3D22612220636F756E743D2230222F3E3C68206E3D2237393139222F3E3C68206E3D223135383338222F3E3C68206E3D223233373537222F3E3C68206E3D223331363736222F3E3C68206E3D223339353935222F3E3C68206E3D223437353134222F3E3C68206E3D223535343333222F3E3C68206E3D223633333532222F3E3C68206E3D223731323731222F3E3C68206E3D223739313930222F3E3C68206E3D223837313039222F3E3C68206E3D223935303238222F3E3C68206E3D22313032393437222F3E3C68206E3D22313130383636222F3E3C68206E3D22313138373835222F3E3C68206E3D22313236373034222F3E3C68206E3D22313334363233222F3E3C68206E3D22313432353432222F3E3C68206E3D22313530343631222F3E3C2F633E');
CREATE TABLE history_blocks (
    view TEXT NOT NULL,
    run BIGINT NOT NULL,
    first_key BLOB NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (view, run, first_key)
);
INSERT INTO "history_blocks" VALUES('counts',3772338826922426369,X'',X'018904000631303239343700173C633E3C68206E3D22313032393437222F3E3C2F633E3100030017063131303836360A0D3130383636222F3E3C2F633E3100030017063131383738350B0C38373835222F3E3C2F633E3100030017063132363730340A0D3236373034222F3E3C2F633E3100030017063133343632330A0D3334363233222F3E3C2F633E3100030017063134323534320A0D3432353432222F3E3C2F633E3100030017063135303436310A0D3530343631222F3E3C2F633E31000300170531353833380B0B383338222F3E3C2F633E3100030016053233373537090D3233373537222F3E3C2F633E3100030016053331363736090D3331363736222F3E3C2F633E31000300160533393539350A0C39353935222F3E3C2F633E3100030016053437353134090D3437353134222F3E3C2F633E3100030016053535343333090D3535343333222F3E3C2F633E3100030016053633333532090D3633333532222F3E3C2F633E3100030016053731323731090D3731323731222F3E3C2F633E310003001604373931390A0B393139222F3E3C2F633E31000300150537393139300D0930222F3E3C2F633E3100030016053837313039090D3837313039222F3E3C2F633E3100030016053935303238090D3935303238222F3E3C2F633E31000300160161091D612220636F756E743D2230222074776963653D2230222F3E3C2F633E3100B5037CD613EF030001170001170001170001170001170001170001170001160001160001160001160001160001160001160001160001150001160001160001160001260005130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208007D0002040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204');
CREATE TABLE history_runs (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    rule BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    publications BIGINT NOT NULL,
    publication_bytes BIGINT NOT NULL,
    timeline_bytes BIGINT NOT NULL,
    largest_block BIGINT NOT NULL,
    thinnable BIGINT NOT NULL,
    resolutions TEXT NOT NULL,
    contents BLOB NOT NULL
);
INSERT INTO "history_runs" VALUES(3772338826922426369,'counts','',535249668,1798791321198,1798791321617,64,13742,1386,1147,1,'[]',X'0128B52FFD60CC03250700B2CA272890456D802D9B83A4E5AE75E50F56F0BB858B7C6977FFBBC9FF91651B20A4F4ACBB13DFDDDD497B07283190E007ECBEE7DC5D773D4FD358AB5024125242D8DD5A8423EC380C636DADEE73C6D8DD1A8421EC3893C97FADEE73C6D8FD600F76B95028F72E16EE5242D84D2058B65CA948248D06A5EE731A0C85426B0EE550160BC3FC538A401C0EEF39F7EB17033D4F406A98154A0248F00336609915404A018081A820743B73E0950E10184E2209E6013F6ECEA059C1146716929660C5198B442B507CAF55117905672C22ADC08A3315495650F8C0B3752F7103510B80143279A7');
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
    reported_at BIGINT, hurried_at BIGINT,
    PRIMARY KEY (channel, lane)
);
INSERT INTO "lanes" VALUES(3772338816449249281,0,2,NULL,1798791326122,1798791326122,NULL);
INSERT INTO "lanes" VALUES(3772338816673645569,3772338816673644545,2,NULL,1798791321179,1798791321179,NULL);
INSERT INTO "lanes" VALUES(3772338816449249281,-2,1,NULL,1798791326139,1798791326139,NULL);
INSERT INTO "lanes" VALUES(3772338816449249281,3772338827276845057,1,NULL,1798791326219,1798791326219,1798791326219);
INSERT INTO "lanes" VALUES(3772338827228610561,3772338827276845057,2,NULL,1798791326228,1798791326228,1798791326228);
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);
INSERT INTO "mentions" VALUES(3772338816466026497,3772338816505872385,3772338816486998017,3772338816487000065);
INSERT INTO "mentions" VALUES(3772338816673644545,3772338816711393281,3772338816700907521,3772338816700907521);
INSERT INTO "mentions" VALUES(3772338816673644545,3772338816795280385,3772338816778502145,3772338816778502145);
INSERT INTO "mentions" VALUES(3772338827062935553,3772338827163601921,3772338827148918785,3772338827148918785);
INSERT INTO "mentions" VALUES(3772338827276845057,3772338827362829313,3772338827348148225,3772338827348148225);
INSERT INTO "mentions" VALUES(3772338827276845057,3772338827362828289,3772338827348148225,3772338827348148225);
INSERT INTO "mentions" VALUES(3772338827276845057,3772338827381702657,3772338827348148225,3772338827348148225);
CREATE TABLE migration_checksums (number BIGINT PRIMARY KEY, checksum TEXT NOT NULL);
INSERT INTO "migration_checksums" VALUES(1,'fHCsD3vWcbMYTk--UxdyFiI4kDg6nqaqhungK4sY2K8');
INSERT INTO "migration_checksums" VALUES(2,'BHrCp9XbkFoaiEXiQrmNTXlx6bmrVqRZqdmII3BII9w');
INSERT INTO "migration_checksums" VALUES(3,'CBvgxkihMFDBu4qa4mOEPiinXAFd7vM9Zs28nGLYTK0');
INSERT INTO "migration_checksums" VALUES(4,'KrxlpGCupI21pWAJuZXq-i6DmAk8L9RbkNq6lZ4fPCg');
INSERT INTO "migration_checksums" VALUES(5,'H19Et8Ppubngm3lEAJeYEono949GxBLEzml-DEuTfms');
INSERT INTO "migration_checksums" VALUES(6,'-nK3CbP7w2btjblPIrQPL1lGekdKv-VJF5mnwqpuh_U');
INSERT INTO "migration_checksums" VALUES(7,'jIW396uFQ5MXN0d3f7R-FqDPidv9Ix0EqWk87gfFO18');
INSERT INTO "migration_checksums" VALUES(8,'hLmMMPy-Cf3aQzr_FhD10dQwBS_KW6KALfhuQ1uBAhE');
INSERT INTO "migration_checksums" VALUES(9,'QvI27p_PyvsNRJvD-M6B1r1Cz-EHVMQQ_L9vvrl98lw');
CREATE TABLE migrations (number BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
INSERT INTO "migrations" VALUES(5);
INSERT INTO "migrations" VALUES(6);
INSERT INTO "migrations" VALUES(7);
INSERT INTO "migrations" VALUES(8);
INSERT INTO "migrations" VALUES(9);
CREATE TABLE newcomers (
    name TEXT NOT NULL,
    view TEXT NOT NULL,
    since BIGINT NOT NULL,
    PRIMARY KEY (name, view)
);
INSERT INTO "newcomers" VALUES('newcomer','ended',1798791326124);
CREATE TABLE nodes (number BIGINT PRIMARY KEY, name TEXT NOT NULL, version TEXT NOT NULL, started_at BIGINT NOT NULL, alive_at BIGINT NOT NULL);
CREATE TABLE notices (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    subscription BIGINT NOT NULL,
    at BIGINT NOT NULL,
    body BLOB NOT NULL
, held_until BIGINT, is_urgent BIGINT NOT NULL DEFAULT 0);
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
INSERT INTO "outlets" VALUES(3772338816449249281,NULL,4,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772338816673645569,NULL,2,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772338827228610561,NULL,2,0,NULL,NULL,NULL,0);
CREATE TABLE pattern_queue (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pattern BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE pattern_states (
    pattern BIGINT NOT NULL,
    key TEXT NOT NULL,
    due_at BIGINT,
    used_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (pattern, key)
);
INSERT INTO "pattern_states" VALUES(3772338816755433473,'[null,null]',NULL,1798791321178,X'007B2232223A5B7B227061727473223A5B7B226E616D65223A226A222C226174223A22323032372D30312D30315430383A31353A32312E3137325A222C226F726967696E223A7B227369676E616C223A7B22737562736372697074696F6E223A227375625F33387067613562337730303031222C2268617070656E6564223A226D617463686564222C226174223A22323032372D30312D30315430383A31353A32312E3137325A222C22696E7374616E74223A322C2276696577223A226A6F6273222C2269735F6F776E223A66616C73652C226F746865725F7669657773223A5B5D2C2273636F7065223A22222C226B6579223A6E756C6C2C226576656E74223A333737323333383831363737383530333136392C226576656E745F706C616365223A307D2C227469746C65223A224A6F62227D7D5D2C226475655F6174223A6E756C6C7D5D7D');
CREATE TABLE patterns (
    pattern BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    version BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    dropped_at BIGINT,
    keyless BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "patterns" VALUES(3772338816755433473,12,1,0,NULL,0);
CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT, checkpoint TEXT, leased BIGINT NOT NULL DEFAULT 0, cut BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, numbered BIGINT NOT NULL DEFAULT 0, numbered_at BIGINT NOT NULL DEFAULT 0);
INSERT INTO "polls" VALUES('cron',1798791331027,2,1798791326033,NULL,NULL,0,0,0,0,0);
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
INSERT INTO "rgma_batches" VALUES(7011474974578791,1,1,1798791321069,4952391321069,X'005B5B312C226265666F7265222C22323032372D30312D30312030383A31353A32312E303639222C22323132362D31322D30382030383A31353A32312E303639222C223132372E302E302E313A3433333133222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
INSERT INTO "rgma_batches" VALUES(1274475092101498,1,1,1798791321096,4952391321096,X'005B5B312C302E352C226B657074222C22323032372D30312D30312030383A31353A32312E303936222C22323132362D31322D30382030383A31353A32312E303936222C223132372E302E302E313A3433333133222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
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
INSERT INTO "rgma_entries" VALUES(7011474974578791,1302149792,1441931287,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2027-01-01T08:15:21.062Z","reopenings":0}',0);
INSERT INTO "rgma_entries" VALUES(1274475092101498,866513101,1257871829,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2027-01-01T08:15:21.089Z","reopenings":0}',0);
CREATE TABLE rgma_producers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (owner, name)
);
INSERT INTO "rgma_producers" VALUES(1302149792,3772338816294060033,'p',1798791321069,'{"id":1302149792,"owner":"usr_38pga5apt0001","name":"p","kind":"database","buffer":null,"ttl":"15m","closed_at":null,"reopenings":0,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null,"source":null}');
INSERT INTO "rgma_producers" VALUES(866513101,3772338816294060033,NULL,1798791321096,'{"id":866513101,"owner":"usr_38pga5apt0001","name":null,"kind":"database","buffer":null,"ttl":"15m","closed_at":null,"reopenings":0,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null,"source":null}');
CREATE TABLE rgma_tables (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, data TEXT NOT NULL);
INSERT INTO "rgma_tables" VALUES(1441931287,'t','{"id":1441931287,"definition":{"name":"T","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":9,"not_null":false,"primary_key":false}]},"owner":"usr_38pga5apt0001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2027-01-01T08:15:21.059Z","revision":0,"dropped_places":[],"indexes":[],"view_of":null,"is_of_object_class":false}');
INSERT INTO "rgma_tables" VALUES(1257871829,'altered','{"id":1257871829,"definition":{"name":"Altered","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":null,"not_null":false,"primary_key":false}]},"owner":"usr_38pga5apt0001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2027-01-01T08:15:21.074Z","revision":1,"dropped_places":[1],"indexes":[],"view_of":null,"is_of_object_class":false}');
INSERT INTO "rgma_tables" VALUES(1857216488,'words','{"id":1857216488,"definition":{"name":"Words","columns":[{"name":"word","type":"VARCHAR","size":null,"not_null":false,"primary_key":false}]},"owner":"usr_38pga5apt0001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2027-01-01T08:15:21.081Z","revision":0,"dropped_places":[],"indexes":[],"view_of":{"id":1257871829,"name":"Altered"},"is_of_object_class":false}');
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
INSERT INTO "scopes" VALUES('xsieve','',3772338827331371009,NULL,1798791320992,3772338816401014785,'{"reviewed":24,"rule":3172785906,"edition":1,"usual_root":"xsieve","published_at":"2027-01-01T08:15:20.992Z","digest":"EilUQ6NhH7jU3hr0hMlVidbqgThGezQhn1sutqrNBmc","records":1,"publications":1,"live_alerts":0,"first_published_at":"2027-01-01T08:15:20.992Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('cron','',3772338827314593793,NULL,1798791326031,3772338826968563713,'{"reviewed":24,"rule":2119190535,"edition":1,"usual_root":"heartbeats","published_at":"2027-01-01T08:15:26.031Z","digest":"2zcCsrUfjljjr7x_ZJ4GmjAkEGqRJAJFbn8Mc8M6WXE","records":1,"publications":2,"live_alerts":0,"first_published_at":"2027-01-01T08:15:20.996Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('v','',3772338827308302337,1798805721033,1798791321033,3772338816487001089,'{"reviewed":24,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2027-01-01T08:15:21.033Z","digest":"zogUkm8-ZqJ_Rdpi1B7vKls4hTXWzXewfHJrYGlk1yk","records":2,"publications":1,"live_alerts":2,"first_published_at":"2027-01-01T08:15:21.033Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('jobs','',3772338827318788097,NULL,1798791321172,NULL,'{"reviewed":24,"rule":2565929389,"edition":1,"published_at":"2027-01-01T08:15:21.172Z","digest":"51cEsNpoNKk0EfQLrQhB1tjeoWrYzbBIlji4JScVgck","records":1,"publications":2,"live_alerts":0,"first_published_at":"2027-01-01T08:15:21.135Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('counts','',3772338827322982401,NULL,1798791326061,3772338827031478273,'{"reviewed":24,"rule":4208644106,"fields":{"twice":3038081730},"edition":1,"usual_root":"c","published_at":"2027-01-01T08:15:26.061Z","digest":"mEPoOhN4SLr-aydkUZKoH37w2IZfW3Cn9MhI9eaCPLs","records":20,"publications":66,"live_alerts":0,"last_series_entry":66,"last_pause":"8ms","first_published_at":"2027-01-01T08:15:21.198Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('queue','',3772338827333468161,1798805726117,1798791326117,3772338827148920833,'{"reviewed":24,"rule":3284698190,"edition":1,"usual_root":"c","published_at":"2027-01-01T08:15:26.117Z","digest":"7vjjrHQmpumJGgaShrP7k-hed0SohB6q59sj6brXmxU","records":1,"publications":1,"live_alerts":1,"first_published_at":"2027-01-01T08:15:26.117Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('ended','',3772338827327176705,NULL,1798791326124,NULL,'{"reviewed":24,"rule":1834825661,"edition":1,"published_at":"2027-01-01T08:15:26.124Z","digest":"hJZp5RsHkxwAkl5lX6q1MU7-3KXzcpKCX0uOWFbg19M","records":1,"publications":1,"live_alerts":0,"first_published_at":"2027-01-01T08:15:26.124Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('heat','',3772338827367022593,1798805726212,1798791326212,3772338827348150273,'{"reviewed":24,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2027-01-01T08:15:26.212Z","digest":"P78YUTplKOmEzdV8WngHeX_RaLAkJoHciaIXIN0DejI","records":1,"publications":1,"live_alerts":1,"first_published_at":"2027-01-01T08:15:26.212Z","stale":false,"told_stale":{},"over_budget":[]}',0);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "secrets" VALUES('links','eNmUJvzGGFPPSDm8ENjVnp3tQEVBijob1srX9bWxZXE');
CREATE TABLE series_log (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    number BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (view, scope, number)
);
INSERT INTO "series_log" VALUES('counts','',41,X'000100011070726576696F757328407477696365290080E0E5A4010101016101E6DD8A85DA680100000000000053400000000000000000F4DD8A85DA68000000000080534000');
INSERT INTO "series_log" VALUES('counts','',42,X'000101011070726576696F757328407477696365290101016180DE8A85DA680000000000005440');
INSERT INTO "series_log" VALUES('counts','',43,X'000101011070726576696F75732840747769636529010101618EDE8A85DA680000000000805440');
INSERT INTO "series_log" VALUES('counts','',44,X'000101011070726576696F75732840747769636529010101619ADE8A85DA680000000000005540');
INSERT INTO "series_log" VALUES('counts','',45,X'000101011070726576696F7573284074776963652901010161A8DE8A85DA680000000000805540');
INSERT INTO "series_log" VALUES('counts','',46,X'000101011070726576696F7573284074776963652901010161B6DE8A85DA680000000000005640');
INSERT INTO "series_log" VALUES('counts','',47,X'000101011070726576696F7573284074776963652901010161C2DE8A85DA680000000000805640');
INSERT INTO "series_log" VALUES('counts','',48,X'000101011070726576696F7573284074776963652901010161D0DE8A85DA680000000000005740');
INSERT INTO "series_log" VALUES('counts','',49,X'000101011070726576696F7573284074776963652901010161DCDE8A85DA680000000000805740');
INSERT INTO "series_log" VALUES('counts','',50,X'000101011070726576696F7573284074776963652901010161E8DE8A85DA680000000000005840');
INSERT INTO "series_log" VALUES('counts','',51,X'000101011070726576696F7573284074776963652901010161F4DE8A85DA680000000000805840');
INSERT INTO "series_log" VALUES('counts','',52,X'000101011070726576696F757328407477696365290101016180DF8A85DA680000000000005940');
INSERT INTO "series_log" VALUES('counts','',53,X'000101011070726576696F75732840747769636529010101618EDF8A85DA680000000000805940');
INSERT INTO "series_log" VALUES('counts','',54,X'000101011070726576696F75732840747769636529010101619ADF8A85DA680000000000005A40');
INSERT INTO "series_log" VALUES('counts','',55,X'000101011070726576696F7573284074776963652901010161A6DF8A85DA680000000000805A40');
INSERT INTO "series_log" VALUES('counts','',56,X'000101011070726576696F7573284074776963652901010161B4DF8A85DA680000000000005B40');
INSERT INTO "series_log" VALUES('counts','',57,X'000101011070726576696F7573284074776963652901010161C0DF8A85DA680000000000805B40');
INSERT INTO "series_log" VALUES('counts','',58,X'000101011070726576696F7573284074776963652901010161CEDF8A85DA680000000000005C40');
INSERT INTO "series_log" VALUES('counts','',59,X'000101011070726576696F7573284074776963652901010161DCDF8A85DA680000000000805C40');
INSERT INTO "series_log" VALUES('counts','',60,X'000101011070726576696F7573284074776963652901010161EADF8A85DA680000000000005D40');
INSERT INTO "series_log" VALUES('counts','',61,X'000101011070726576696F7573284074776963652901010161F8DF8A85DA680000000000805D40');
INSERT INTO "series_log" VALUES('counts','',62,X'000101011070726576696F757328407477696365290101016186E08A85DA680000000000005E40');
INSERT INTO "series_log" VALUES('counts','',63,X'000101011070726576696F757328407477696365290101016194E08A85DA680000000000805E40');
INSERT INTO "series_log" VALUES('counts','',64,X'000101011070726576696F7573284074776963652901010161A2E08A85DA680000000000005F40');
INSERT INTO "series_log" VALUES('counts','',65,X'000101011070726576696F7573284074776963652901010161CAA58B85DA680000000000805F40');
INSERT INTO "series_log" VALUES('counts','',66,X'000101011070726576696F7573284074776963652901010161DAA58B85DA680000000000006040');
CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('__tZLvosebkYU49lJKS83hogM8yijgUEcKvbOIKMAcI',3772338816392627201,3772338816392626177,'api',NULL,'{"id":"tok_38pga5asr0101","name":"first","view":null,"scope":null,"created_at":"2027-01-01T08:15:20.988Z","expires_at":null}');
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
INSERT INTO "view_versions" VALUES('cron',24,0);
INSERT INTO "view_versions" VALUES('xsieve',24,0);
INSERT INTO "view_versions" VALUES('v',24,0);
INSERT INTO "view_versions" VALUES('rows',24,0);
INSERT INTO "view_versions" VALUES('jobs',24,0);
INSERT INTO "view_versions" VALUES('',21,0);
INSERT INTO "view_versions" VALUES('counts',24,0);
INSERT INTO "view_versions" VALUES('queue',24,0);
INSERT INTO "view_versions" VALUES('ended',24,0);
INSERT INTO "view_versions" VALUES('heat',24,0);
INSERT INTO "view_versions" VALUES('spare',25,0);
CREATE TABLE wsn_messages (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pull_point TEXT NOT NULL, body BLOB NOT NULL);
INSERT INTO "wsn_messages" VALUES(1,'7dd402174f1a8eef6231cedc7c537ec4',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34333331332F77736E2F737562736372697074696F6E732F7375625F333870676135623234303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34333331332F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E756E7365656E3C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
INSERT INTO "wsn_messages" VALUES(2,'7dd402174f1a8eef6231cedc7c537ec4',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34333331332F77736E2F737562736372697074696F6E732F7375625F333870676135623234303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34333331332F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E6265666F72653C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
CREATE TABLE wsn_publishers (
    id TEXT PRIMARY KEY,
    inbox TEXT NOT NULL UNIQUE,
    owner BIGINT NOT NULL,
    ends_at BIGINT,
    -- A node is dealing with the publisher until then.
    held_until BIGINT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "wsn_publishers" VALUES('5932083d05e5bea6a731ef71a06efab8','a85656ed0667d7d0cbbaee147e5c843f',3772338816294060033,NULL,0,'{"id":"5932083d05e5bea6a731ef71a06efab8","inbox":"a85656ed0667d7d0cbbaee147e5c843f","owner":"usr_38pga5apt0001","name":"batch","publisher":null,"topics":[{"text":"jobs","namespaces":{},"topic":{"namespace":"","path":"jobs"},"xpath":"/*[@namespace = ''''] and /jobs/@topic"}],"demand":false,"version":"soap1.1","ends_at":null,"created_at":"2027-01-01T08:15:21.142Z","upstream":{"subscriptions":[],"is_paused":false,"due_at":"1970-01-01T00:00:00Z","failure":null}}');
CREATE TABLE wsn_pull_points (key TEXT PRIMARY KEY, owner BIGINT NOT NULL, waiting BIGINT NOT NULL, used_at BIGINT NOT NULL);
INSERT INTO "wsn_pull_points" VALUES('7dd402174f1a8eef6231cedc7c537ec4',3772338816294060033,2,3597582642240);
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
CREATE INDEX history_by_scope ON history (packed, view, scope, at, id, size);
CREATE INDEX history_by_base ON history (base) WHERE base IS NOT NULL;
CREATE INDEX history_by_repeats ON history (repeats, at) WHERE repeats IS NOT NULL;
CREATE INDEX history_bases_by_scope ON history_bases (view, scope, at);
CREATE INDEX history_runs_by_scope ON history_runs (view, scope, first_at);
CREATE INDEX awaited_records_by_name ON awaited_records (name, view);
CREATE INDEX urgent_notices ON notices (channel, lane) WHERE is_urgent = 1;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('journal',9);
INSERT INTO "sqlite_sequence" VALUES('audit',30);
INSERT INTO "sqlite_sequence" VALUES('notices',8);
INSERT INTO "sqlite_sequence" VALUES('deliveries',8);
INSERT INTO "sqlite_sequence" VALUES('wsn_messages',2);
INSERT INTO "sqlite_sequence" VALUES('pattern_queue',1);
COMMIT;
