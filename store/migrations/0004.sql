-- Decisions that are committed, and have yet to reach `alerts`, `records` and `notices`. An entry that comes from a change
-- of the catalog has an empty view.
CREATE TABLE journal (
    sequence {serial},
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
    body {bytes} NOT NULL
);
INSERT INTO journal (view, scope, version, at, weight, is_awaited, is_barrier, body)
SELECT view, scope, 0, (SELECT value FROM counters WHERE name = 'alive_at'), 5000, 0, 0, body FROM backlog ORDER BY id;
DROP TABLE backlog;

-- 'journal' counts the times that entries were applied, and 'tidied_at' is when retention was last applied.
INSERT INTO counters (name, value) VALUES ('journal', 0), ('tidied_at', 0);

CREATE TABLE narrow_alerts (
    id {row_id},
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
    body {bytes} NOT NULL
);
INSERT INTO narrow_alerts
SELECT id, subscription, owner, view, scope, key, opened_at,
    CASE state WHEN 'open' THEN 0 WHEN 'restored' THEN 1 WHEN 'gone' THEN 2 WHEN 'cancelled' THEN 3 ELSE 4 END,
    ended_at, live, acknowledged, event, 0, {data_as_bytes}
FROM alerts ORDER BY id;
DROP TABLE alerts;
ALTER TABLE narrow_alerts RENAME TO alerts;
CREATE INDEX alerts_by_owner ON alerts (owner, state {then_id});
CREATE INDEX alerts_by_subscription ON alerts (subscription, state {then_id});
CREATE INDEX alerts_by_scope ON alerts (view, scope, live, version {then_id});
CREATE INDEX alerts_by_end ON alerts (ended_at) WHERE live = 0;
CREATE INDEX alerts_ended_but_live ON alerts (owner, subscription) WHERE live = 1 AND state <> 0;

-- Until then, edits that touch the view wait for an update that they have overtaken too often.
ALTER TABLE view_versions ADD COLUMN held_until BIGINT NOT NULL DEFAULT 0;

-- The text that the events of some records start with. `used_at` is the last time that a publication had it.
CREATE TABLE headers (digest TEXT PRIMARY KEY, used_at BIGINT NOT NULL, body {bytes} NOT NULL);
ALTER TABLE records ADD COLUMN header TEXT;
CREATE INDEX records_by_header ON records (header) WHERE header IS NOT NULL;
