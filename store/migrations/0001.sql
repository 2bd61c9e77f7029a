-- Times are milliseconds since 1970. {serial} and {bytes} are each database's own types.

CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO counters (name, value) VALUES ('catalog', 0), ('starts', 0), ('alive_at', 0);

CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Users, teams, views, channels, subscriptions and silences, as JSON. No data marks a removal, for other nodes to see.
CREATE TABLE catalog (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, changed_at BIGINT NOT NULL, data TEXT);
CREATE INDEX catalog_by_version ON catalog (version);

-- The last version of the catalog that changed anything about a view's alerts.
CREATE TABLE view_versions (view TEXT PRIMARY KEY, version BIGINT NOT NULL);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    purpose TEXT NOT NULL,
    expires_at BIGINT,
    data TEXT NOT NULL
);
CREATE INDEX tokens_by_owner ON tokens (owner, id);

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
CREATE INDEX scopes_by_due ON scopes (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE history (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body {bytes} NOT NULL
);
CREATE INDEX history_by_view ON history (view, at);

-- The current state of a view in update mode: the last event of each key.
CREATE TABLE records (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (view, scope, key)
);

CREATE TABLE events (id BIGINT PRIMARY KEY, at BIGINT NOT NULL, body {bytes} NOT NULL);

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
CREATE INDEX alerts_by_owner ON alerts (owner, state, id);
CREATE INDEX alerts_by_subscription ON alerts (subscription, state, id);
CREATE INDEX alerts_by_scope ON alerts (view, scope) WHERE live = 1;

-- Committed rows of a very large publication that have yet to be spread over `alerts` and `notices`.
CREATE TABLE backlog (id BIGINT PRIMARY KEY, view TEXT NOT NULL, scope TEXT NOT NULL, body {bytes} NOT NULL);

-- What must be told, in order. A lane is a stream of reports on one channel, with one frequency.
CREATE TABLE notices (
    sequence {serial},
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    subscription BIGINT NOT NULL,
    at BIGINT NOT NULL,
    body {bytes} NOT NULL
);
CREATE INDEX notices_by_lane ON notices (channel, lane);

CREATE TABLE lanes (
    channel BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT,
    waiting_since BIGINT NOT NULL,
    reported_at BIGINT,
    PRIMARY KEY (channel, lane)
);
CREATE INDEX lanes_by_due ON lanes (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE deliveries (
    sequence {serial},
    id BIGINT NOT NULL UNIQUE,
    channel BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    items BIGINT NOT NULL,
    log TEXT NOT NULL,
    body {bytes} NOT NULL
);
CREATE INDEX deliveries_by_channel ON deliveries (channel, state, sequence);
CREATE INDEX deliveries_by_owner ON deliveries (owner, sequence);

-- The range of a subscription's alerts that a delivery speaks of.
CREATE TABLE mentions (
    subscription BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    first_alert BIGINT NOT NULL,
    last_alert BIGINT NOT NULL,
    PRIMARY KEY (subscription, delivery)
);

-- A channel's queue of deliveries. Whoever raised the fence last may send, until `due_at` comes round again.
CREATE TABLE outlets (channel BIGINT PRIMARY KEY, due_at BIGINT, fence BIGINT NOT NULL, leased BIGINT NOT NULL, failure TEXT);
CREATE INDEX outlets_by_due ON outlets (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE polls (source TEXT PRIMARY KEY, due_at BIGINT NOT NULL, fence BIGINT NOT NULL, succeeded_at BIGINT, failure TEXT);

CREATE TABLE replies (key TEXT PRIMARY KEY, at BIGINT NOT NULL, digest TEXT NOT NULL, reply TEXT NOT NULL);

CREATE TABLE throttles (key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE INDEX throttles_by_key ON throttles (key, until);
