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
INSERT INTO "alerts" VALUES(3772452684123078657,3772452684106301441,3772452683940626433,'v','','a',1798845617353,0,NULL,1,0,3772452684123079681,3772452684123082753,X'01008AA0EBD60F0182908092D3EEB8DA681A0001046C6F61640139000000000000000101828080F6D2EEB8DA680092D3EEB8DA680000000001',0,1,NULL);
INSERT INTO "alerts" VALUES(3772452684123080705,3772452684106301441,3772452683940626433,'v','','b',1798845617353,0,NULL,1,0,3772452684123079681,3772452684123082753,X'01008AA0EBD60F0182908092D3EEB8DA681A0101046C6F61640139000000000000000101828080F6D2EEB8DA680092D3EEB8DA680000000001',0,1,NULL);
INSERT INTO "alerts" VALUES(3772452684288753665,3772452684269879297,3772452683940626433,'jobs','',NULL,1798845617432,4,1798845617432,0,0,3772452684288754689,3772452684288756737,X'0100ADF3C3C70901829080B0D4EEB8DA680D0001016D06756E7365656E000106756E7365656E0000000000000000',0,1,NULL);
INSERT INTO "alerts" VALUES(3772452684347473921,3772452684269879297,3772452683940626433,'jobs','',NULL,1798845617460,4,1798845617460,0,0,3772452684347474945,3772452684347478017,X'0100ADF3C3C70901829080E8D4EEB8DA680D0001016D066265666F72650001066265666F72650000000000000000',0,1,NULL);
INSERT INTO "alerts" VALUES(3772452684347475969,3772452684309725185,3772452683940626433,'jobs','',NULL,1798845617460,4,1798845617460,0,0,3772452684347474945,3772452684347478017,X'0100ADF3C3C70901829080E8D4EEB8DA680D0001016D066265666F726500000000000000000000',0,1,NULL);
INSERT INTO "alerts" VALUES(3772452694665461761,3772452694606741505,3772452683940626433,'queue','','1',1798845622380,0,NULL,1,0,3772452694665462785,3772452694665464833,X'0100CE88A29E0C01829080D8A1EFB8DA681C0000000000000000000101828080F6D2EEB8DA6800D8A1EFB8DA680000000001',2,1,NULL);
INSERT INTO "alerts" VALUES(3772452694793388033,3772452694743056385,3772452694684336129,'heat','','cpu',1798845622441,0,NULL,1,1,3772452694793389057,3772452694803873793,X'01008AA0EBD60F01829080D2A2EFB8DA68260001017402393500000000010561646D696EDCA2EFB8DA68000000000102828080F6D2EEB8DA6882808084A2EFB8DA6800D2A2EFB8DA68000000000102010472316E3501828080AEA2EFB8DA6802010561646D696E00',0,2,'r1n5');
CREATE TABLE audit (sequence INTEGER PRIMARY KEY AUTOINCREMENT, at BIGINT NOT NULL, actor TEXT, act TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES(1,1798845617257,NULL,'view.put','cron','readers: all users; writers: []; fields: description, key, recipe, split');
INSERT INTO "audit" VALUES(2,1798845617257,NULL,'view.put','xsieve','readers: []; writers: []; fields: description, key, readers, split');
INSERT INTO "audit" VALUES(3,1798845617266,NULL,'user.create','admin','admin');
INSERT INTO "audit" VALUES(4,1798845617318,'admin','user.create','ada','subscriber');
INSERT INTO "audit" VALUES(5,1798845617326,'admin','view.put','v','readers: all users; writers: []; fields: key, split');
INSERT INTO "audit" VALUES(6,1798845617331,'admin','user.profile','admin','fields: interval');
INSERT INTO "audit" VALUES(7,1798845617339,'admin','channel.create','feed','of admin; fields: kind');
INSERT INTO "audit" VALUES(8,1798845617345,'admin','subscription.create','Load','of admin; fields: channels, name, view, xpath');
INSERT INTO "audit" VALUES(9,1798845617364,'admin','view.put','rows','readers: all users; writers: []; fields: columns, key, split');
INSERT INTO "audit" VALUES(10,1798845617374,'admin','table.create','T','');
INSERT INTO "audit" VALUES(11,1798845617390,'admin','table.create','Altered','');
INSERT INTO "audit" VALUES(12,1798845617396,'admin','table.create','Words','');
INSERT INTO "audit" VALUES(13,1798845617410,'admin','table.change','Altered','drop the column old');
INSERT INTO "audit" VALUES(14,1798845617423,'admin','subscription.create','SOAP: jobs','of admin; fields: channels, interval, kind, name, notify, remind_after, soap, strict, view, watch, xpath');
INSERT INTO "audit" VALUES(15,1798845617429,'admin','view.put','jobs','readers: all users; writers: []; fields: mode');
INSERT INTO "audit" VALUES(16,1798845617442,'admin','subscription.create','Job','of admin; fields: name, view, xpath');
INSERT INTO "audit" VALUES(17,1798845617452,'admin','subscription.create','Two','of admin; fields: kind, message, name, pattern');
INSERT INTO "audit" VALUES(18,1798845617466,'admin','view.put','counts','readers: all users; writers: []; fields: fields, key, split');
INSERT INTO "audit" VALUES(19,1798845617475,'admin','subscription.create','Fell','of admin; fields: name, view, xpath');
INSERT INTO "audit" VALUES(20,1798845622347,'admin','view.put','queue','readers: []; writers: []; belongs_to: @of; fields: belongs_to, key, readers, split');
INSERT INTO "audit" VALUES(21,1798845622352,'admin','subscription.create','queue','fields: audience, name, view, xpath');
INSERT INTO "audit" VALUES(22,1798845622359,'admin','view.put','ended','readers: []; writers: []; belongs_to: @of; fields: belongs_to, key, mode, readers, split');
INSERT INTO "audit" VALUES(23,1798845622363,'admin','subscription.create','ended','fields: audience, name, view, xpath');
INSERT INTO "audit" VALUES(24,1798845622389,'admin','team.put','ops','admin');
INSERT INTO "audit" VALUES(25,1798845622389,'admin','rotation.put','ops','admin; every 7d from 2027-01-04 09:00 Europe/Rome');
INSERT INTO "audit" VALUES(26,1798845622389,NULL,'team.hand_over','ops','admin');
INSERT INTO "audit" VALUES(27,1798845622402,'admin','channel.create','wall','of ops; fields: kind, min_severity, name, team');
INSERT INTO "audit" VALUES(28,1798845622411,'admin','view.put','heat','readers: all users; writers: []; fields: host, key, split');
INSERT INTO "audit" VALUES(29,1798845622417,'admin','subscription.create','Heat','of ops; fields: channels, critical_when, interval, name, team, view, xpath');
INSERT INTO "audit" VALUES(30,1798845622423,'admin','silence.create','(no name)','fields: everyone, for, host, schedule, starts_at, timezone, xpath');
INSERT INTO "audit" VALUES(31,1798845622454,'admin','view.put','spare','readers: all users; writers: []');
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
INSERT INTO "awaited_records" VALUES(3772452694673852417,'newcomer','ended','','2',1,'<c><j n="2" of="newcomer"/></c>',3597691244768);
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
INSERT INTO "catalog" VALUES(3772452683921752065,1,1798845617257,'{"view":{"id":3772452683921752065,"name":"cron","owner":null,"configured":true,"spec":{"description":"Services that call in","recipe":"heartbeat","mode":"snapshot","split":"/heartbeats/service","key":"@name","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":1,"created_at":"2027-01-01T23:20:17.257Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452683921753089,1,1798845617257,'{"view":{"id":3772452683921753089,"name":"xsieve","owner":null,"configured":true,"spec":{"description":"The broker''s own sources, scopes and channels","recipe":null,"mode":"snapshot","split":"/xsieve/*","key":"concat(name(), '' '', @name)","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":[],"writers":[]},"since":1,"created_at":"2027-01-01T23:20:17.257Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452683940626433,19,1798845622369,'{"user":{"id":"usr_38pkhqa740001","name":"admin","role":"admin","profile":{"interval":"0s","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false,"critical_waits":false},"password_hash":null,"identity":null,"has_unverified_name":false,"disabled":null,"origin":"local","directory_id":null,"own_role":null,"choices":{"sub_38pkhqm5p0001":{"channels":null,"opted_out":true}},"created_at":"2027-01-01T23:20:17.266Z"}}');
INSERT INTO "catalog" VALUES(3772452684049678337,3,1798845617318,'{"user":{"id":"usr_38pkhqaac0001","name":"ada","role":"subscriber","profile":{"interval":"5m","schedule":null,"timezone":"UTC","quiet_hours":null,"list_open":false,"critical_waits":false},"password_hash":null,"identity":null,"has_unverified_name":false,"disabled":null,"origin":"local","directory_id":null,"own_role":null,"created_at":"2027-01-01T23:20:17.318Z"}}');
INSERT INTO "catalog" VALUES(3772452684066455553,4,1798845617326,'{"view":{"id":3772452684066455553,"name":"v","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":4,"created_at":"2027-01-01T23:20:17.326Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452684093718529,6,1798845617339,'{"channel":{"id":"ch_38pkhqabp0001","user":"usr_38pkhqa740001","spec":{"kind":"feed","address":"","name":null,"team":null,"format":null,"token":null,"headers":{},"body":null,"content_type":null,"max_items":null,"events":null,"min_severity":null,"on_call":false,"disabled":false},"verified":true,"confirmed":false,"is_site_address":false,"hears_acknowledgements":false,"keeps_incidents":false,"disabled_because":null,"secret":"WTED6pCYI6MLK8xkA9MThMv2DHJsNy7LLyLTpQtmI-c","retiring":null,"created_at":"2027-01-01T23:20:17.339Z"}}');
INSERT INTO "catalog" VALUES(3772452684106301441,7,1798845617345,'{"subscription":{"id":"sub_38pkhqac20001","owner":"usr_38pkhqa740001","spec":{"kind":"xpath","name":"Load","view":"v","xpath":"//h[@load > 5]","channels":["ch_38pkhqabp0001"],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":7,"created_at":"2027-01-01T23:20:17.345Z"}}');
INSERT INTO "catalog" VALUES(3772452684146147329,8,1798845617364,'{"view":{"id":3772452684146147329,"name":"rows","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"//row","key":"n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":["n","state"],"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":8,"created_at":"2027-01-01T23:20:17.364Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452684269879297,9,1798845617423,'{"subscription":{"id":"sub_38pkhqagy0001","owner":"usr_38pkhqa740001","spec":{"kind":"wsn","name":"SOAP: jobs","view":"jobs","xpath":"/*","channels":["ch_38pkhqagy0101"],"team":null,"namespaces":{},"strict":true,"scopes":null,"notify":["matched","changed"],"key":null,"watch":".","clear":null,"message":null,"remind_after":null,"for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"soap":{"topic":{"namespace":"","path":"jobs"},"topics":null,"paused":false,"ends_at":null},"builder":null},"since":9,"created_at":"2027-01-01T23:20:17.423Z"}}');
INSERT INTO "catalog" VALUES(3772452684269880321,9,1798845617423,'{"channel":{"id":"ch_38pkhqagy0101","user":"usr_38pkhqa740001","spec":{"kind":"wsn","address":"pullpoint:e3d3a37eb054411cc11c95aeb8c4dfe2","name":null,"team":null,"format":"soap1.1","token":null,"headers":{},"body":null,"content_type":null,"max_items":null,"events":null,"min_severity":null,"on_call":false,"disabled":false},"verified":true,"confirmed":false,"is_site_address":false,"hears_acknowledgements":false,"keeps_incidents":false,"disabled_because":null,"secret":"whsec_Nq32hqQHcE5eYUYNg13F/azkvcWNL0wR+8w4E3SeE+I=","retiring":null,"consumer":{"is_raw":false,"parameters":""},"created_at":"2027-01-01T23:20:17.423Z"}}');
INSERT INTO "catalog" VALUES(3772452684282462209,10,1798845617429,'{"view":{"id":3772452684282462209,"name":"jobs","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":null,"key":null,"remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":10,"created_at":"2027-01-01T23:20:17.429Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452684309725185,11,1798845617442,'{"subscription":{"id":"sub_38pkhqaj40001","owner":"usr_38pkhqa740001","spec":{"kind":"xpath","name":"Job","view":"jobs","xpath":"/m","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":11,"created_at":"2027-01-01T23:20:17.442Z"}}');
INSERT INTO "catalog" VALUES(3772452684330696705,12,1798845617452,'{"subscription":{"id":"sub_38pkhqajr0001","owner":"usr_38pkhqa740001","spec":{"kind":"pattern","name":"Two","view":"","xpath":"","pattern":{"detect":"SEQ(j, j)","events":{"j":{"subscription":"sub_38pkhqaj40001","on":"matched","key":null}},"context":"chronicle","same":[],"within":null},"channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":"{event[1]//m} {event[2]//m}","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":12,"created_at":"2027-01-01T23:20:17.452Z"}}');
INSERT INTO "catalog" VALUES(3772452684360056833,13,1798845617466,'{"view":{"id":3772452684360056833,"name":"counts","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"fields":{"twice":"2 * @count"},"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":13,"created_at":"2027-01-01T23:20:17.466Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452684378931201,14,1798845617475,'{"subscription":{"id":"sub_38pkhqam60001","owner":"usr_38pkhqa740001","spec":{"kind":"xpath","name":"Fell","view":"counts","xpath":"//h[@twice < previous(@twice)]","channels":[],"team":null,"namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":14,"created_at":"2027-01-01T23:20:17.475Z"}}');
INSERT INTO "catalog" VALUES(3772452694596255745,20,1798845622389,'{"view":{"id":3772452694596255745,"name":"queue","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/j","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"belongs_to":"@of","readers":[],"writers":[]},"since":20,"created_at":"2027-01-01T23:20:22.347Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452694606741505,16,1798845622352,'{"subscription":{"id":"sub_38pkhqm500001","owner":"usr_38pkhqa740001","spec":{"kind":"xpath","name":"queue","view":"queue","xpath":"//j","channels":[],"team":null,"audience":"owners","namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":16,"created_at":"2027-01-01T23:20:22.352Z"}}');
INSERT INTO "catalog" VALUES(3772452694621421569,20,1798845622389,'{"view":{"id":3772452694621421569,"name":"ended","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"stream","split":"/c/j","key":"@n","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"belongs_to":"@of","readers":[],"writers":[]},"since":20,"created_at":"2027-01-01T23:20:22.359Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452694629810177,18,1798845622363,'{"subscription":{"id":"sub_38pkhqm5p0001","owner":"usr_38pkhqa740001","spec":{"kind":"xpath","name":"ended","view":"ended","xpath":"//j","channels":[],"team":null,"audience":"owners","namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":null,"schedule":null,"list_open":false,"builder":null},"since":18,"created_at":"2027-01-01T23:20:22.363Z"}}');
INSERT INTO "catalog" VALUES(3772452694684336129,20,1798845622389,'{"team":{"id":"team_38pkhqm7a0001","name":"ops","members":["usr_38pkhqa740001"],"follows_group":false,"rotation":{"members":["usr_38pkhqa740001"],"period":"7d","hand_over":"2027-01-04 09:00","zone":"Europe/Rome","overrides":[]},"duty":{"on_call":"usr_38pkhqa740001","next":null},"duty_as_of":"2027-01-01T23:20:22.389Z"}}');
INSERT INTO "catalog" VALUES(3772452694711599105,21,1798845622402,'{"channel":{"id":"ch_38pkhqm840001","user":"team_38pkhqm7a0001","spec":{"kind":"feed","address":"","name":"wall","team":"ops","format":null,"token":null,"headers":{},"body":null,"content_type":null,"max_items":null,"events":null,"min_severity":"critical","on_call":false,"disabled":false},"verified":true,"confirmed":false,"is_site_address":false,"hears_acknowledgements":true,"keeps_incidents":false,"disabled_because":null,"secret":"hFqqvxq7fQr7hUrph-kIKBq3y3iSpvXf4zHRAKe7IBM","retiring":null,"created_at":"2027-01-01T23:20:22.402Z"}}');
INSERT INTO "catalog" VALUES(3772452694730473473,22,1798845622411,'{"view":{"id":3772452694730473473,"name":"heat","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":"/c/h","key":"@n","host":"@host","remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":22,"created_at":"2027-01-01T23:20:22.411Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452694743056385,23,1798845622417,'{"subscription":{"id":"sub_38pkhqm920001","owner":"team_38pkhqm7a0001","spec":{"kind":"xpath","name":"Heat","view":"heat","xpath":"//h[@t > 70]","channels":["ch_38pkhqm840001","@on-call"],"team":"ops","namespaces":{},"strict":false,"scopes":null,"notify":["matched","restored","gone","changed","stale"],"key":null,"watch":null,"clear":null,"message":null,"critical_when":"@t > 90","remind_after":"4h","for":null,"flapping":null,"escalate":[],"unless":null,"interval":"0s","schedule":null,"list_open":false,"builder":null},"since":23,"created_at":"2027-01-01T23:20:22.417Z"}}');
INSERT INTO "catalog" VALUES(3772452694755639297,24,1798845622423,'{"silence":{"id":"sil_38pkhqm9e0001","name":null,"owner":"usr_38pkhqa740001","is_for_everyone":true,"subscription":null,"view":null,"scope":null,"key":null,"host":"r2n[01-40]","xpath":"@t < 99","starts_at":"2027-01-01T23:20:22.423Z","ends_at":null,"recurrence":{"schedule":"0 6 * * tue","lasting":"2h","zone":"UTC"},"comment":null,"created_by":"admin"}}');
INSERT INTO "catalog" VALUES(3772452694820651009,25,1798845622454,'{"view":{"id":3772452694820651009,"name":"spare","owner":"usr_38pkhqa740001","configured":false,"spec":{"description":null,"recipe":null,"mode":"snapshot","split":null,"key":null,"remove":null,"resolved":null,"replaces":null,"expires":null,"refuse":null,"unknown":null,"message":null,"namespaces":{},"format":null,"encoding":null,"delimiter":null,"decimal":null,"header":null,"columns":null,"quote":null,"dialect":null,"stale_after":null,"expire_after":null,"keep_missing":null,"cancel_when_gone":false,"require_scope":false,"replace_illegal_characters":false,"topic_namespace":null,"readers":null,"writers":[]},"since":25,"created_at":"2027-01-01T23:20:22.454Z","edition":2}}');
INSERT INTO "catalog" VALUES(3772452694820652033,25,1798845622454,'{"manifest":{"id":3772452694820652033,"label":"south","is_of_administrators":true,"things":[3772452694820651009]}}');
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO "counters" VALUES('catalog',25);
INSERT INTO "counters" VALUES('starts',1);
INSERT INTO "counters" VALUES('alive_at',1798845622459);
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
, debt TEXT, is_urgent BIGINT NOT NULL DEFAULT 0);
INSERT INTO "deliveries" VALUES(1,3772452684133564417,3772452684093718529,3772452683940626433,'report','delivered',1798845617358,2,'{"attempts":[{"at":"2027-01-01T23:20:17.363Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B687161633230303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A31372E3335335A222C22616C657274223A22616C5F3338706B687161636A30303031222C226B6579223A2261222C2264657461696C73223A7B2265223A5B333737323435323638343132333037393638312C32362C305D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D2C7B22737562736372697074696F6E223A227375625F3338706B687161633230303031222C2276696577223A2276222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A31372E3335335A222C22616C657274223A22616C5F3338706B687161636A30323031222C226B6579223A2262222C2264657461696C73223A7B2265223A5B333737323435323638343132333037393638312C32362C315D2C2276223A5B5B226C6F6164222C2239225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B687161633230303031223A7B226964223A227375625F3338706B687161633230303031222C226E616D65223A224C6F6164222C227374617465223A226D617463686564222C226F70656E223A327D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,0);
INSERT INTO "deliveries" VALUES(2,3772452684295045121,3772452684269880321,3772452683940626433,'report','delivered',1798845617435,1,'{"attempts":[{"at":"2027-01-01T23:20:17.443Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B687161677930303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A31372E3433325A222C22616C657274223A22616C5F3338706B687161686730303031222C2264657461696C73223A7B2265223A5B333737323435323638343238383735343638392C31332C305D2C2276223A5B5B226D222C22756E7365656E225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A22756E7365656E227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B687161677930303031223A7B226964223A227375625F3338706B687161677930303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,0);
INSERT INTO "deliveries" VALUES(3,3772452684362153985,3772452684269880321,3772452683940626433,'report','delivered',1798845617467,1,'{"attempts":[{"at":"2027-01-01T23:20:17.474Z","outcome":"delivered","reply":"it is in the pull point"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B687161677930303031222C2276696577223A226A6F6273222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A31372E34365A222C22616C657274223A22616C5F3338706B6871616B3830303031222C2264657461696C73223A7B2265223A5B333737323435323638343334373437343934352C31332C305D2C2276223A5B5B226D222C226265666F7265225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A226265666F7265227D2C2269735F6F766572223A747275657D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B687161677930303031223A7B226964223A227375625F3338706B687161677930303031222C226E616D65223A22534F41503A206A6F6273222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,0);
INSERT INTO "deliveries" VALUES(4,3772452694673853441,3772452684093718529,3772452683940626433,'report','delivered',1798845622383,1,'{"attempts":[{"at":"2027-01-01T23:20:22.389Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B68716D353030303031222C2276696577223A227175657565222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A32322E33385A222C22616C657274223A22616C5F3338706B68716D367230303031222C226B6579223A2231222C2264657461696C73223A7B2265223A5B333737323435323639343636353436323738352C32382C305D2C2276223A5B5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C2267726F756E6473223A2261756469656E6365227D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B68716D353030303031223A7B226964223A227375625F3338706B68716D353030303031222C226E616D65223A227175657565222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,0);
INSERT INTO "deliveries" VALUES(5,3772452694699017217,3772452684093718529,3772452683940626433,'report','delivered',1798845622395,1,'{"attempts":[{"at":"2027-01-01T23:20:22.399Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F30303030303030303030303030222C2276696577223A22222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226F6E5F63616C6C222C226174223A22323032372D30312D30315432333A32303A32322E3338395A222C2264657461696C73223A7B2265223A6E756C6C2C2276223A5B5D2C226D657373616765223A22796F7520617265206F6E2063616C6C20666F72206F707320756E74696C2034204A616E2030383A303020555443222C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A227761726E696E67222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A6E756C6C2C2261636B6E6F776C65646765645F6279223A6E756C6C2C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73652C2273686966745F666F72223A227465616D5F3338706B68716D376130303031227D7D7D5D2C22737562736372697074696F6E73223A7B227375625F30303030303030303030303030223A7B226964223A227375625F30303030303030303030303030222C226E616D65223A22787369657665222C227374617465223A22756E6D617463686564222C226F70656E223A307D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,0);
INSERT INTO "deliveries" VALUES(6,3772452694803874817,3772452694711599105,3772452694684336129,'report','delivered',1798845622445,1,'{"attempts":[{"at":"2027-01-01T23:20:22.452Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B68716D393230303031222C2276696577223A2268656174222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A32322E3434315A222C22616C657274223A22616C5F3338706B68716D616A30303031222C226B6579223A22637075222C2264657461696C73223A7B2265223A5B333737323435323639343739333338393035372C33382C305D2C2276223A5B5B2274222C223935225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A22637269746963616C222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A2272316E35222C2261636B6E6F776C65646765645F6279223A6E756C6C2C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73652C2273686966745F666F72223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B68716D393230303031223A7B226964223A227375625F3338706B68716D393230303031222C226E616D65223A2248656174222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,1);
INSERT INTO "deliveries" VALUES(7,3772452694803875841,3772452684093718529,3772452683940626433,'report','delivered',1798845622445,1,'{"attempts":[{"at":"2027-01-01T23:20:22.453Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B68716D393230303031222C2276696577223A2268656174222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A32322E3434315A222C22616C657274223A22616C5F3338706B68716D616A30303031222C226B6579223A22637075222C2264657461696C73223A7B2265223A5B333737323435323639343739333338393035372C33382C305D2C2276223A5B5B2274222C223935225D5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A22637269746963616C222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A2272316E35222C2261636B6E6F776C65646765645F6279223A6E756C6C2C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73652C2273686966745F666F72223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B68716D393230303031223A7B226964223A227375625F3338706B68716D393230303031222C226E616D65223A2248656174222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,1);
INSERT INTO "deliveries" VALUES(8,3772452694812262401,3772452694711599105,3772452694684336129,'report','delivered',1798845622450,1,'{"attempts":[{"at":"2027-01-01T23:20:22.456Z","outcome":"delivered","reply":"in the feed"}],"retries":0,"postponements":0,"refusals":0,"progress":{"sent":0,"pieces":0,"most_items":null,"without_event":false}}',X'007B22656E7472696573223A5B7B22737562736372697074696F6E223A227375625F3338706B68716D393230303031222C2276696577223A2268656174222C2273636F7065223A22222C226E6F74696365223A7B22737461747573223A2261636B6E6F776C6564676564222C226174223A22323032372D30312D30315432333A32303A32322E3434365A222C22616C657274223A22616C5F3338706B68716D616A30303031222C226B6579223A22637075222C226F70656E65645F6174223A22323032372D30312D30315432333A32303A32322E3434315A222C2264657461696C73223A7B2265223A6E756C6C2C2276223A5B5D2C226D657373616765223A6E756C6C2C2277617463686564223A6E756C6C7D2C22616464656E64756D223A7B227365766572697479223A22637269746963616C222C2270726576696F75735F7365766572697479223A6E756C6C2C22686F7374223A2272316E35222C2261636B6E6F776C65646765645F6279223A2261646D696E222C2263616E5F77616974223A66616C73652C2269735F657363616C61746564223A66616C73652C2273686966745F666F72223A6E756C6C7D7D7D5D2C22737562736372697074696F6E73223A7B227375625F3338706B68716D393230303031223A7B226964223A227375625F3338706B68716D393230303031222C226E616D65223A2248656174222C227374617465223A226D617463686564222C226F70656E223A317D7D2C226F6D6974746564223A5B5D2C22657363616C61746564223A66616C73652C2270617274223A312C227061727473223A317D',NULL,1);
CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body BLOB NOT NULL);
INSERT INTO "events" VALUES(3772452684123079681,1798845617353,X'0001001A3C633E3C68206E3D226122206C6F61643D2239222F3E3C2F633E09116222206C6F61643D2239222F3E3C2F633E');
INSERT INTO "events" VALUES(3772452684288754689,1798845617432,X'0001000D3C6D3E756E7365656E3C2F6D3E');
INSERT INTO "events" VALUES(3772452684347474945,1798845617460,X'0001000D3C6D3E6265666F72653C2F6D3E');
INSERT INTO "events" VALUES(3772452694665462785,1798845622380,X'0001001C3C633E3C6A206E3D223122206F663D2261646D696E222F3E3C2F633E');
INSERT INTO "events" VALUES(3772452694793389057,1798845622441,X'000100263C633E3C68206E3D226370752220686F73743D2272316E352220743D223935222F3E3C2F633E');
CREATE TABLE headers (digest TEXT PRIMARY KEY, used_at BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE heartbeats (
    view TEXT NOT NULL,
    service TEXT NOT NULL,
    called_at BIGINT,
    -- Moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL, last_run TEXT,
    PRIMARY KEY (view, service)
);
INSERT INTO "heartbeats" VALUES('cron','backup',1798845617359,1798845617359,'{"exit":1,"seconds":2.5,"output":""}');
CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
, packed BIGINT NOT NULL DEFAULT 0, base BIGINT, repeats BIGINT);
INSERT INTO "history" VALUES(3772452684053872641,'xsieve','',1798845617320,81,X'003C7873696576653E0A3C736F75726365206E616D653D2263726F6E222073746174653D226F6B22206B696E643D226865617274626561742220766965773D2263726F6E222F3E0A3C2F7873696576653E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452684058066945,'cron','',1798845617322,14,X'003C686561727462656174732F3E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452684123081729,'v','',1798845617353,46,X'003C633E3C68206E3D226122206C6F61643D2239222F3E3C68206E3D226222206C6F61643D2239222F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452684288755713,'jobs','',1798845617432,14,X'003C6D3E756E7365656E3C2F6D3E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452684347476993,'jobs','',1798845617460,14,X'003C6D3E6265666F72653C2F6D3E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452684395708417,'counts','',1798845617483,12,X'01AB020400AB020001000100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684408291329,'counts','',1798845617489,0,X'',1,NULL,3772452684395708417);
INSERT INTO "history" VALUES(3772452684418777089,'counts','',1798845617494,15,X'01AB02060013029702000200020100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684427165697,'counts','',1798845617498,15,X'01AB02060013029702000200040100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684435554305,'counts','',1798845617502,15,X'01AB02060013029702000200060100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684443942913,'counts','',1798845617506,15,X'01AB02060013029702000200080100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684452331521,'counts','',1798845617510,15,X'01AB020600130297020002000A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684460720129,'counts','',1798845617514,15,X'01AB020600130297020002000C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684471205889,'counts','',1798845617519,15,X'01AB020600130297020002000E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684479594497,'counts','',1798845617523,15,X'01AB02060013029702000200100100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684487983105,'counts','',1798845617527,15,X'01AB02060013029702000200120100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684494274561,'counts','',1798845617530,15,X'01AC02060013029702000200140100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684502663169,'counts','',1798845617534,15,X'01AC02060013029702000200160100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684511051777,'counts','',1798845617538,15,X'01AC02060013029702000200180100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684519440385,'counts','',1798845617542,15,X'01AC020600130297020002001A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684527828993,'counts','',1798845617546,15,X'01AC020600130297020002001C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684536217601,'counts','',1798845617550,15,X'01AC020600130297020002001E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684544606209,'counts','',1798845617554,15,X'01AC02060013029702000200200100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684552994817,'counts','',1798845617558,15,X'01AC02060013029702000200220100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684559286273,'counts','',1798845617561,15,X'01AC02060013029702000200240100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684567674881,'counts','',1798845617565,15,X'01AC02060013029702000200260100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684576063489,'counts','',1798845617569,15,X'01AC02060013029702000200280100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684586549249,'counts','',1798845617574,15,X'01AC020600130297020002002A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684594937857,'counts','',1798845617578,15,X'01AC020600130297020002002C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684605423617,'counts','',1798845617583,15,X'01AC020600130297020002002E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684615909377,'counts','',1798845617588,15,X'01AC02060013029702000200300100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684628492289,'counts','',1798845617594,15,X'01AC02060013029702000200320100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684641075201,'counts','',1798845617600,15,X'01AC02060013029702000200340100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684651560961,'counts','',1798845617605,15,X'01AC02060013029702000200360100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684662046721,'counts','',1798845617610,15,X'01AC02060013029702000200380100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684672532481,'counts','',1798845617615,15,X'01AC020600130297020002003A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684680921089,'counts','',1798845617619,15,X'01AC020600130297020002003C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684691406849,'counts','',1798845617624,15,X'01AC020600130297020002003E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684699795457,'counts','',1798845617628,15,X'01AC02060013029702000200400100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684710281217,'counts','',1798845617633,15,X'01AC02060013029702000200420100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684718669825,'counts','',1798845617637,15,X'01AC02060013029702000200440100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684729155585,'counts','',1798845617642,15,X'01AC02060013029702000200460100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684739641345,'counts','',1798845617647,15,X'01AC02060013029702000200480100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684748029953,'counts','',1798845617651,15,X'01AC020600130297020002004A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684758515713,'counts','',1798845617656,15,X'01AC020600130297020002004C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684766904321,'counts','',1798845617660,15,X'01AC020600130297020002004E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684775292929,'counts','',1798845617664,15,X'01AC02060013029702000200500100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684783681537,'counts','',1798845617668,15,X'01AC02060013029702000200520100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684794167297,'counts','',1798845617673,15,X'01AC02060013029702000200540100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684802555905,'counts','',1798845617677,15,X'01AC02060013029702000200560100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684813041665,'counts','',1798845617682,15,X'01AC02060013029702000200580100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684821430273,'counts','',1798845617686,15,X'01AC020600130297020002005A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684829818881,'counts','',1798845617690,15,X'01AC020600130297020002005C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684838207489,'counts','',1798845617694,15,X'01AC020600130297020002005E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684846596097,'counts','',1798845617698,15,X'01AC02060013029702000200600100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684854984705,'counts','',1798845617702,15,X'01AC02060013029702000200620100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684863373313,'counts','',1798845617706,15,X'01AC02060013029702000200640100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684871761921,'counts','',1798845617710,15,X'01AC02060013029702000200660100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684880150529,'counts','',1798845617714,15,X'01AC02060013029702000200680100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684888539137,'counts','',1798845617718,15,X'01AC020600130297020002006A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684896927745,'counts','',1798845617722,15,X'01AC020600130297020002006C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684905316353,'counts','',1798845617726,15,X'01AC020600130297020002006E0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684913704961,'counts','',1798845617730,15,X'01AC02060013029702000200700100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684922093569,'counts','',1798845617734,15,X'01AC02060013029702000200720100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684930482177,'counts','',1798845617738,15,X'01AC02060013029702000200740100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684940967937,'counts','',1798845617743,15,X'01AC02060013029702000200760100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684951453697,'counts','',1798845617748,15,X'01AC02060013029702000200780100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684961939457,'counts','',1798845617753,15,X'01AC020600130297020002007A0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452684972425217,'counts','',1798845617758,15,X'01AC020600130297020002007C0100',1,3772452694545924097,NULL);
INSERT INTO "history" VALUES(3772452694579478529,'counts','',1798845622339,301,X'003C633E3C68206E3D22612220636F756E743D223633222F3E3C68206E3D2237393139222F3E3C68206E3D223135383338222F3E3C68206E3D223233373537222F3E3C68206E3D223331363736222F3E3C68206E3D223339353935222F3E3C68206E3D223437353134222F3E3C68206E3D223535343333222F3E3C68206E3D223633333532222F3E3C68206E3D223731323731222F3E3C68206E3D223739313930222F3E3C68206E3D223837313039222F3E3C68206E3D223935303238222F3E3C68206E3D22313032393437222F3E3C68206E3D22313130383636222F3E3C68206E3D22313138373835222F3E3C68206E3D22313236373034222F3E3C68206E3D22313334363233222F3E3C68206E3D22313432353432222F3E3C68206E3D22313530343631222F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452694587867137,'counts','',1798845622343,301,X'003C633E3C68206E3D22612220636F756E743D223634222F3E3C68206E3D2237393139222F3E3C68206E3D223135383338222F3E3C68206E3D223233373537222F3E3C68206E3D223331363736222F3E3C68206E3D223339353935222F3E3C68206E3D223437353134222F3E3C68206E3D223535343333222F3E3C68206E3D223633333532222F3E3C68206E3D223731323731222F3E3C68206E3D223739313930222F3E3C68206E3D223837313039222F3E3C68206E3D223935303238222F3E3C68206E3D22313032393437222F3E3C68206E3D22313130383636222F3E3C68206E3D22313138373835222F3E3C68206E3D22313236373034222F3E3C68206E3D22313334363233222F3E3C68206E3D22313432353432222F3E3C68206E3D22313530343631222F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452694610935809,'cron','',1798845622354,117,X'003C686561727462656174733E3C73657276696365206E616D653D226261636B7570222073746174653D22616C6976652220657869743D223122207365636F6E64733D22322E35223E3C6F75747075742F3E3C6C6173745F6C696E652F3E3C2F736572766963653E3C2F686561727462656174733E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452694665463809,'queue','',1798845622380,29,X'003C633E3C6A206E3D273127206F663D2761646D696E272F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452694673850369,'ended','',1798845622384,32,X'003C633E3C6A206E3D273227206F663D276E6577636F6D6572272F3E3C2F633E',0,NULL,NULL);
INSERT INTO "history" VALUES(3772452694793390081,'heat','',1798845622441,39,X'003C633E3C68206E3D276370752720686F73743D2772316E352720743D273935272F3E3C2F633E',0,NULL,NULL);
CREATE TABLE history_bases (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body BLOB NOT NULL
);
INSERT INTO "history_bases" VALUES(3772452694545924097,'counts','',1798845617483,300,X'003C633E3C68206E3D22612220636F756E743D2230222F3E3C68206E3D2237393139222F3E3C68206E3D223135383338222F3E3C68206E3D223233373537222F3E3C68206E3D223331363736222F3E3C68206E3D223339353935222F3E3C68206E3D223437353134222F3E3C68206E3D223535343333222F3E3C68206E3D223633333532222F3E3C68206E3D223731323731222F3E3C68206E3D223739313930222F3E3C68206E3D223837313039222F3E3C68206E3D223935303238222F3E3C68206E3D22313032393437222F3E3C68206E3D22313130383636222F3E3C68206E3D22313138373835222F3E3C68206E3D22313236373034222F3E3C68206E3D22313334363233222F3E3C68206E3D22313432353432222F3E3C68206E3D22313530343631222F3E3C2F633E');
CREATE TABLE history_blocks (
    view TEXT NOT NULL,
    run BIGINT NOT NULL,
    first_key BLOB NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (view, run, first_key)
);
INSERT INTO "history_blocks" VALUES('counts',3772452694558507009,X'',X'018904000631303239343700173C633E3C68206E3D22313032393437222F3E3C2F633E3100030017063131303836360A0D3130383636222F3E3C2F633E3100030017063131383738350B0C38373835222F3E3C2F633E3100030017063132363730340A0D3236373034222F3E3C2F633E3100030017063133343632330A0D3334363233222F3E3C2F633E3100030017063134323534320A0D3432353432222F3E3C2F633E3100030017063135303436310A0D3530343631222F3E3C2F633E31000300170531353833380B0B383338222F3E3C2F633E3100030016053233373537090D3233373537222F3E3C2F633E3100030016053331363736090D3331363736222F3E3C2F633E31000300160533393539350A0C39353935222F3E3C2F633E3100030016053437353134090D3437353134222F3E3C2F633E3100030016053535343333090D3535343333222F3E3C2F633E3100030016053633333532090D3633333532222F3E3C2F633E3100030016053731323731090D3731323731222F3E3C2F633E310003001604373931390A0B393139222F3E3C2F633E31000300150537393139300D0930222F3E3C2F633E3100030016053837313039090D3837313039222F3E3C2F633E3100030016053935303238090D3935303238222F3E3C2F633E31000300160161091D612220636F756E743D2230222074776963653D2230222F3E3C2F633E3100B5037CD613EF030001170001170001170001170001170001170001170001160001160001160001160001160001160001160001160001150001160001160001160001260005130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208000313020902080003130209020800031302090208007D0002040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204020402040204');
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
INSERT INTO "history_runs" VALUES(3772452694558507009,'counts','',535249668,1798845617483,1798845617758,64,13742,1378,1147,1,'[]',X'0128B52FFD60CC03E5060052CA2628804579B0C8921A426C0AFD8D566C8B4C025D5851835D04AE41121924DA898A189807CCC00C89940107D9B33C626EA47C2F91606C2DA59AD4A4BDB59E4C221108E4BF564AA584D0B9D60C8642613070B8C32B150A05E37BFF198C396354281008C6D62210AC5BD75A22B9F7BFD639178BF79C6BED70584BA9466AA4BDB5CE19E37BFF6BA5544A08ED714E0005B83307FD591E310F00B8330284028081A820F83A73E0950E10104F2209E401314863678520F945C0FCB8380446E80F42F4AC436044FE2024CF3A0445B40F0180ADF35218E85B006490C93B05');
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
INSERT INTO "lanes" VALUES(3772452684093718529,0,2,NULL,1798845622383,1798845622383,NULL);
INSERT INTO "lanes" VALUES(3772452684269880321,3772452684269879297,2,NULL,1798845617467,1798845617467,NULL);
INSERT INTO "lanes" VALUES(3772452684093718529,-2,1,NULL,1798845622395,1798845622395,NULL);
INSERT INTO "lanes" VALUES(3772452684093718529,3772452694743056385,1,NULL,1798845622445,1798845622445,1798845622445);
INSERT INTO "lanes" VALUES(3772452694711599105,3772452694743056385,2,NULL,1798845622450,1798845622450,1798845622450);
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);
INSERT INTO "mentions" VALUES(3772452684106301441,3772452684133564417,3772452684123078657,3772452684123080705);
INSERT INTO "mentions" VALUES(3772452684269879297,3772452684295045121,3772452684288753665,3772452684288753665);
INSERT INTO "mentions" VALUES(3772452684269879297,3772452684362153985,3772452684347473921,3772452684347473921);
INSERT INTO "mentions" VALUES(3772452694606741505,3772452694673853441,3772452694665461761,3772452694665461761);
INSERT INTO "mentions" VALUES(3772452694743056385,3772452694803874817,3772452694793388033,3772452694793388033);
INSERT INTO "mentions" VALUES(3772452694743056385,3772452694803875841,3772452694793388033,3772452694793388033);
INSERT INTO "mentions" VALUES(3772452694743056385,3772452694812262401,3772452694793388033,3772452694793388033);
CREATE TABLE migration_checksums (number BIGINT PRIMARY KEY, checksum TEXT NOT NULL);
INSERT INTO "migration_checksums" VALUES(1,'fHCsD3vWcbMYTk--UxdyFiI4kDg6nqaqhungK4sY2K8');
INSERT INTO "migration_checksums" VALUES(2,'BHrCp9XbkFoaiEXiQrmNTXlx6bmrVqRZqdmII3BII9w');
INSERT INTO "migration_checksums" VALUES(3,'CBvgxkihMFDBu4qa4mOEPiinXAFd7vM9Zs28nGLYTK0');
INSERT INTO "migration_checksums" VALUES(4,'KrxlpGCupI21pWAJuZXq-i6DmAk8L9RbkNq6lZ4fPCg');
INSERT INTO "migration_checksums" VALUES(5,'H19Et8Ppubngm3lEAJeYEono949GxBLEzml-DEuTfms');
INSERT INTO "migration_checksums" VALUES(6,'-nK3CbP7w2btjblPIrQPL1lGekdKv-VJF5mnwqpuh_U');
INSERT INTO "migration_checksums" VALUES(7,'jIW396uFQ5MXN0d3f7R-FqDPidv9Ix0EqWk87gfFO18');
INSERT INTO "migration_checksums" VALUES(8,'hLmMMPy-Cf3aQzr_FhD10dQwBS_KW6KALfhuQ1uBAhE');
INSERT INTO "migration_checksums" VALUES(9,'IMMSaOLqqOn_YFZDuddZzYak7kF2Pi2dto_i3pj_d8I');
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
INSERT INTO "newcomers" VALUES('newcomer','ended',1798845622384);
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
INSERT INTO "outlets" VALUES(3772452684093718529,NULL,4,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772452684269880321,NULL,2,0,NULL,NULL,NULL,0);
INSERT INTO "outlets" VALUES(3772452694711599105,NULL,2,0,NULL,NULL,NULL,0);
CREATE TABLE pattern_queue (sequence INTEGER PRIMARY KEY AUTOINCREMENT, pattern BIGINT NOT NULL, body BLOB NOT NULL);
CREATE TABLE pattern_states (
    pattern BIGINT NOT NULL,
    key TEXT NOT NULL,
    due_at BIGINT,
    used_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (pattern, key)
);
INSERT INTO "pattern_states" VALUES(3772452684330696705,'[null,null]',NULL,1798845617466,X'007B2232223A5B7B227061727473223A5B7B226E616D65223A226A222C226174223A22323032372D30312D30315432333A32303A31372E34365A222C226F726967696E223A7B227369676E616C223A7B22737562736372697074696F6E223A227375625F3338706B6871616A3430303031222C2268617070656E6564223A226D617463686564222C226174223A22323032372D30312D30315432333A32303A31372E34365A222C22696E7374616E74223A322C2276696577223A226A6F6273222C2269735F6F776E223A66616C73652C226F746865725F7669657773223A5B5D2C2273636F7065223A22222C226B6579223A6E756C6C2C226576656E74223A333737323435323638343334373437343934352C226576656E745F706C616365223A307D2C227469746C65223A224A6F62227D7D5D2C226475655F6174223A6E756C6C7D5D7D');
CREATE TABLE patterns (
    pattern BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    version BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    dropped_at BIGINT,
    keyless BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "patterns" VALUES(3772452684330696705,12,1,0,NULL,0);
CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT, checkpoint TEXT, leased BIGINT NOT NULL DEFAULT 0, cut BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, numbered BIGINT NOT NULL DEFAULT 0, numbered_at BIGINT NOT NULL DEFAULT 0);
INSERT INTO "polls" VALUES('cron',1798845627351,2,1798845622356,NULL,NULL,0,0,0,0,0);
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
INSERT INTO "rgma_batches" VALUES(895712514097122,1,1,1798845617384,4952445617384,X'005B5B312C226265666F7265222C22323032372D30312D30312032333A32303A31372E333834222C22323132362D31322D30382032333A32303A31372E333834222C223132372E302E302E313A3432373731222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
INSERT INTO "rgma_batches" VALUES(5171885576713153,1,1,1798845617406,4952445617406,X'005B5B312C302E352C226B657074222C22323032372D30312D30312032333A32303A31372E343036222C22323132362D31322D30382032333A32303A31372E343036222C223132372E302E302E313A3432373731222C2261646D696E222C6E756C6C2C6E756C6C5D5D');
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
INSERT INTO "rgma_entries" VALUES(895712514097122,735647152,1508859495,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2027-01-01T23:20:17.377Z","reopenings":0}',0);
INSERT INTO "rgma_entries" VALUES(5171885576713153,1737211010,1052302365,1,0,'','{"predicate":null,"keep_history":"36500d","keep_latest":"36500d","sources":[],"created_at":"2027-01-01T23:20:17.401Z","reopenings":0}',0);
CREATE TABLE rgma_producers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (owner, name)
);
INSERT INTO "rgma_producers" VALUES(735647152,3772452683940626433,'p',1798845617384,'{"id":735647152,"owner":"usr_38pkhqa740001","name":"p","kind":"database","buffer":null,"ttl":"15m","closed_at":null,"reopenings":0,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null,"source":null}');
INSERT INTO "rgma_producers" VALUES(1737211010,3772452683940626433,NULL,1798845617406,'{"id":1737211010,"owner":"usr_38pkhqa740001","name":null,"kind":"database","buffer":null,"ttl":"15m","closed_at":null,"reopenings":0,"visible_to":null,"readers":null,"has_no_latest":false,"has_no_history":false,"elsewhere":null,"source":null}');
CREATE TABLE rgma_tables (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, data TEXT NOT NULL);
INSERT INTO "rgma_tables" VALUES(1508859495,'t','{"id":1508859495,"definition":{"name":"T","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":9,"not_null":false,"primary_key":false}]},"owner":"usr_38pkhqa740001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2027-01-01T23:20:17.374Z","revision":0,"dropped_places":[],"indexes":[],"view_of":null,"is_of_object_class":false}');
INSERT INTO "rgma_tables" VALUES(1052302365,'altered','{"id":1052302365,"definition":{"name":"Altered","columns":[{"name":"n","type":"INTEGER","size":null,"not_null":true,"primary_key":true},{"name":"word","type":"VARCHAR","size":null,"not_null":false,"primary_key":false}]},"owner":"usr_38pkhqa740001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2027-01-01T23:20:17.39Z","revision":1,"dropped_places":[1],"indexes":[],"view_of":null,"is_of_object_class":false}');
INSERT INTO "rgma_tables" VALUES(188293496,'words','{"id":188293496,"definition":{"name":"Words","columns":[{"name":"word","type":"VARCHAR","size":null,"not_null":false,"primary_key":false}]},"owner":"usr_38pkhqa740001","writers":null,"readers":null,"glite":{"rules":[],"row_writers":[],"managers":[],"inspectors":[]},"created_at":"2027-01-01T23:20:17.395Z","revision":0,"dropped_places":[],"indexes":[],"view_of":{"id":1052302365,"name":"Altered"},"is_of_object_class":false}');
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
INSERT INTO "scopes" VALUES('xsieve','',3772452694776610817,NULL,1798845617320,3772452684053872641,'{"reviewed":24,"rule":3172785906,"edition":1,"usual_root":"xsieve","published_at":"2027-01-01T23:20:17.32Z","digest":"EilUQ6NhH7jU3hr0hMlVidbqgThGezQhn1sutqrNBmc","records":1,"publications":1,"live_alerts":0,"first_published_at":"2027-01-01T23:20:17.32Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('cron','',3772452694780805121,NULL,1798845622354,3772452694610935809,'{"reviewed":24,"rule":2119190535,"edition":1,"usual_root":"heartbeats","published_at":"2027-01-01T23:20:22.354Z","digest":"2zcCsrUfjljjr7x_ZJ4GmjAkEGqRJAJFbn8Mc8M6WXE","records":1,"publications":2,"live_alerts":0,"first_published_at":"2027-01-01T23:20:17.322Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('v','',3772452694784999425,1798860017353,1798845617353,3772452684123081729,'{"reviewed":24,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2027-01-01T23:20:17.353Z","digest":"zogUkm8-ZqJ_Rdpi1B7vKls4hTXWzXewfHJrYGlk1yk","records":2,"publications":1,"live_alerts":2,"first_published_at":"2027-01-01T23:20:17.353Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('jobs','',3772452694761930753,NULL,1798845617460,NULL,'{"reviewed":24,"rule":2565929389,"edition":1,"published_at":"2027-01-01T23:20:17.46Z","digest":"51cEsNpoNKk0EfQLrQhB1tjeoWrYzbBIlji4JScVgck","records":1,"publications":2,"live_alerts":0,"first_published_at":"2027-01-01T23:20:17.432Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('counts','',3772452694766125057,NULL,1798845622343,3772452694587867137,'{"reviewed":24,"rule":4208644106,"fields":{"twice":3038081730},"edition":1,"usual_root":"c","published_at":"2027-01-01T23:20:22.343Z","digest":"mEPoOhN4SLr-aydkUZKoH37w2IZfW3Cn9MhI9eaCPLs","records":20,"publications":66,"live_alerts":0,"last_series_entry":66,"last_pause":"4ms","first_published_at":"2027-01-01T23:20:17.483Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('queue','',3772452694770319361,1798860022380,1798845622380,3772452694665463809,'{"reviewed":24,"rule":3284698190,"edition":1,"usual_root":"c","published_at":"2027-01-01T23:20:22.38Z","digest":"7vjjrHQmpumJGgaShrP7k-hed0SohB6q59sj6brXmxU","records":1,"publications":1,"live_alerts":1,"first_published_at":"2027-01-01T23:20:22.38Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('ended','',3772452694774513665,NULL,1798845622384,NULL,'{"reviewed":24,"rule":1834825661,"edition":1,"published_at":"2027-01-01T23:20:22.384Z","digest":"hJZp5RsHkxwAkl5lX6q1MU7-3KXzcpKCX0uOWFbg19M","records":1,"publications":1,"live_alerts":0,"first_published_at":"2027-01-01T23:20:22.384Z","stale":false,"told_stale":{},"over_budget":[]}',0);
INSERT INTO "scopes" VALUES('heat','',3772452694803873793,1798860022441,1798845622441,3772452694793390081,'{"reviewed":24,"rule":4208644106,"edition":1,"usual_root":"c","published_at":"2027-01-01T23:20:22.441Z","digest":"P78YUTplKOmEzdV8WngHeX_RaLAkJoHciaIXIN0DejI","records":1,"publications":1,"live_alerts":1,"first_published_at":"2027-01-01T23:20:22.441Z","stale":false,"told_stale":{},"over_budget":[]}',0);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "secrets" VALUES('links','dCwnDf4RvOQRHve6RGSHUwCg2KnXBHOSUTz96U68x7k');
CREATE TABLE series_log (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    number BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (view, scope, number)
);
INSERT INTO "series_log" VALUES('counts','',41,X'000100011070726576696F757328407477696365290080E0E5A4010101016101F0D7EEB8DA680100000000000053400000000000000000F8D7EEB8DA68000000000080534000');
INSERT INTO "series_log" VALUES('counts','',42,X'000101011070726576696F757328407477696365290101016180D8EEB8DA680000000000005440');
INSERT INTO "series_log" VALUES('counts','',43,X'000101011070726576696F757328407477696365290101016188D8EEB8DA680000000000805440');
INSERT INTO "series_log" VALUES('counts','',44,X'000101011070726576696F757328407477696365290101016192D8EEB8DA680000000000005540');
INSERT INTO "series_log" VALUES('counts','',45,X'000101011070726576696F75732840747769636529010101619AD8EEB8DA680000000000805540');
INSERT INTO "series_log" VALUES('counts','',46,X'000101011070726576696F7573284074776963652901010161A4D8EEB8DA680000000000005640');
INSERT INTO "series_log" VALUES('counts','',47,X'000101011070726576696F7573284074776963652901010161ACD8EEB8DA680000000000805640');
INSERT INTO "series_log" VALUES('counts','',48,X'000101011070726576696F7573284074776963652901010161B4D8EEB8DA680000000000005740');
INSERT INTO "series_log" VALUES('counts','',49,X'000101011070726576696F7573284074776963652901010161BCD8EEB8DA680000000000805740');
INSERT INTO "series_log" VALUES('counts','',50,X'000101011070726576696F7573284074776963652901010161C4D8EEB8DA680000000000005840');
INSERT INTO "series_log" VALUES('counts','',51,X'000101011070726576696F7573284074776963652901010161CCD8EEB8DA680000000000805840');
INSERT INTO "series_log" VALUES('counts','',52,X'000101011070726576696F7573284074776963652901010161D4D8EEB8DA680000000000005940');
INSERT INTO "series_log" VALUES('counts','',53,X'000101011070726576696F7573284074776963652901010161DCD8EEB8DA680000000000805940');
INSERT INTO "series_log" VALUES('counts','',54,X'000101011070726576696F7573284074776963652901010161E4D8EEB8DA680000000000005A40');
INSERT INTO "series_log" VALUES('counts','',55,X'000101011070726576696F7573284074776963652901010161ECD8EEB8DA680000000000805A40');
INSERT INTO "series_log" VALUES('counts','',56,X'000101011070726576696F7573284074776963652901010161F4D8EEB8DA680000000000005B40');
INSERT INTO "series_log" VALUES('counts','',57,X'000101011070726576696F7573284074776963652901010161FCD8EEB8DA680000000000805B40');
INSERT INTO "series_log" VALUES('counts','',58,X'000101011070726576696F757328407477696365290101016184D9EEB8DA680000000000005C40');
INSERT INTO "series_log" VALUES('counts','',59,X'000101011070726576696F75732840747769636529010101618CD9EEB8DA680000000000805C40');
INSERT INTO "series_log" VALUES('counts','',60,X'000101011070726576696F757328407477696365290101016194D9EEB8DA680000000000005D40');
INSERT INTO "series_log" VALUES('counts','',61,X'000101011070726576696F75732840747769636529010101619ED9EEB8DA680000000000805D40');
INSERT INTO "series_log" VALUES('counts','',62,X'000101011070726576696F7573284074776963652901010161A8D9EEB8DA680000000000005E40');
INSERT INTO "series_log" VALUES('counts','',63,X'000101011070726576696F7573284074776963652901010161B2D9EEB8DA680000000000805E40');
INSERT INTO "series_log" VALUES('counts','',64,X'000101011070726576696F7573284074776963652901010161BCD9EEB8DA680000000000005F40');
INSERT INTO "series_log" VALUES('counts','',65,X'000101011070726576696F757328407477696365290101016186A1EFB8DA680000000000805F40');
INSERT INTO "series_log" VALUES('counts','',66,X'000101011070726576696F75732840747769636529010101618EA1EFB8DA680000000000006040');
CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('GI7eH8L7NxFn5--7aZ3o3utzGgAMtIc-H3Zv7Noxffc',3772452684051775489,3772452684049678337,'api',NULL,'{"id":"tok_38pkhqaae0001","name":"first","view":null,"scope":null,"created_at":"2027-01-01T23:20:17.319Z","expires_at":null}');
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
INSERT INTO "view_versions" VALUES('xsieve',24,0);
INSERT INTO "view_versions" VALUES('cron',24,0);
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
INSERT INTO "wsn_messages" VALUES(1,'e3d3a37eb054411cc11c95aeb8c4dfe2',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34323737312F77736E2F737562736372697074696F6E732F7375625F3338706B6871616779303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34323737312F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E756E7365656E3C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
INSERT INTO "wsn_messages" VALUES(2,'e3d3a37eb054411cc11c95aeb8c4dfe2',X'00223C77736E743A4E6F74696669636174696F6E4D6573736167653E3C77736E743A537562736372697074696F6E5265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34323737312F77736E2F737562736372697074696F6E732F7375625F3338706B6871616779303030313C2F7773613A416464726573733E3C2F77736E743A537562736372697074696F6E5265666572656E63653E3C77736E743A546F706963204469616C6563743D5C22687474703A2F2F646F63732E6F617369732D6F70656E2E6F72672F77736E2F742D312F546F70696345787072657373696F6E2F53696D706C655C223E6A6F62733C2F77736E743A546F7069633E3C77736E743A50726F64756365725265666572656E63653E3C7773613A416464726573733E687474703A2F2F3132372E302E302E313A34323737312F77736E2F62726F6B65723C2F7773613A416464726573733E3C2F77736E743A50726F64756365725265666572656E63653E3C77736E743A4D6573736167653E3C6D3E6265666F72653C2F6D3E3C2F77736E743A4D6573736167653E3C2F77736E743A4E6F74696669636174696F6E4D6573736167653E22');
CREATE TABLE wsn_publishers (
    id TEXT PRIMARY KEY,
    inbox TEXT NOT NULL UNIQUE,
    owner BIGINT NOT NULL,
    ends_at BIGINT,
    -- A node is dealing with the publisher until then.
    held_until BIGINT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "wsn_publishers" VALUES('3a3682b9c9f3236ad91a4c8aa1033d0f','855b36959f365da6bc6e7b3effcd2b89',3772452683940626433,NULL,0,'{"id":"3a3682b9c9f3236ad91a4c8aa1033d0f","inbox":"855b36959f365da6bc6e7b3effcd2b89","owner":"usr_38pkhqa740001","name":"batch","publisher":null,"topics":[{"text":"jobs","namespaces":{},"topic":{"namespace":"","path":"jobs"},"xpath":"/*[@namespace = ''''] and /jobs/@topic"}],"demand":false,"version":"soap1.1","ends_at":null,"created_at":"2027-01-01T23:20:17.436Z","upstream":{"subscriptions":[],"is_paused":false,"due_at":"1970-01-01T00:00:00Z","failure":null}}');
CREATE TABLE wsn_pull_points (key TEXT PRIMARY KEY, owner BIGINT NOT NULL, waiting BIGINT NOT NULL, used_at BIGINT NOT NULL);
INSERT INTO "wsn_pull_points" VALUES('e3d3a37eb054411cc11c95aeb8c4dfe2',3772452683940626433,2,3597691234842);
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
INSERT INTO "sqlite_sequence" VALUES('audit',31);
INSERT INTO "sqlite_sequence" VALUES('notices',8);
INSERT INTO "sqlite_sequence" VALUES('deliveries',8);
INSERT INTO "sqlite_sequence" VALUES('wsn_messages',2);
INSERT INTO "sqlite_sequence" VALUES('pattern_queue',1);
COMMIT;
