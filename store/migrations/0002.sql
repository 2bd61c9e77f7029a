-- Where a source has got to, committed with the publication that took it there.
ALTER TABLE polls ADD COLUMN checkpoint TEXT;
-- 1 while `due_at` is the end of a lease.
ALTER TABLE polls ADD COLUMN leased BIGINT NOT NULL DEFAULT 0;

-- R-GMA's schema. The name is in lower case.
CREATE TABLE rgma_tables (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, data TEXT NOT NULL);

CREATE TABLE rgma_producers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (owner, name)
);

-- The registry: a producer's share of a table. Its rows are numbered from 1 to `head`.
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
CREATE INDEX rgma_entries_by_producer ON rgma_entries (producer);

-- The rows of one insert.
CREATE TABLE rgma_batches (
    entry BIGINT NOT NULL,
    last_row BIGINT NOT NULL,
    size BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    keep_to BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (entry, last_row)
);
CREATE INDEX rgma_batches_by_end ON rgma_batches (entry, keep_to);

CREATE TABLE rgma_consumers (
    id BIGINT PRIMARY KEY,
    owner BIGINT NOT NULL,
    name TEXT,
    version BIGINT NOT NULL,
    alive_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    waiting {bytes} NOT NULL
);
CREATE INDEX rgma_consumers_by_owner ON rgma_consumers (owner);

CREATE TABLE heartbeats (
    view TEXT NOT NULL,
    service TEXT NOT NULL,
    called_at BIGINT,
    -- Moved on by any downtime of the broker.
    silent_since BIGINT NOT NULL,
    PRIMARY KEY (view, service)
);

CREATE TABLE wsn_pull_points (key TEXT PRIMARY KEY, owner BIGINT NOT NULL, waiting BIGINT NOT NULL, used_at BIGINT NOT NULL);
CREATE TABLE wsn_messages (sequence {serial}, pull_point TEXT NOT NULL, body {bytes} NOT NULL);
CREATE INDEX wsn_messages_by_pull_point ON wsn_messages (pull_point, sequence);

CREATE TABLE wsn_publishers (
    id TEXT PRIMARY KEY,
    inbox TEXT NOT NULL UNIQUE,
    owner BIGINT NOT NULL,
    ends_at BIGINT,
    -- A node is dealing with the publisher until then.
    held_until BIGINT NOT NULL,
    data TEXT NOT NULL
);

-- `since` is the pattern's in the catalog; `version` moves with each run.
CREATE TABLE patterns (
    pattern BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    version BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    dropped_at BIGINT,
    keyless BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE pattern_queue (sequence {serial}, pattern BIGINT NOT NULL, body {bytes} NOT NULL);
CREATE INDEX pattern_queue_by_pattern ON pattern_queue (pattern, sequence);
CREATE TABLE pattern_states (
    pattern BIGINT NOT NULL,
    key TEXT NOT NULL,
    due_at BIGINT,
    used_at BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (pattern, key)
);
CREATE INDEX pattern_states_by_time ON pattern_states (due_at) WHERE due_at IS NOT NULL;

-- 1 while an operator has cut the link.
ALTER TABLE polls ADD COLUMN cut BIGINT NOT NULL DEFAULT 0;
-- How many of a source's messages could not be accepted.
ALTER TABLE polls ADD COLUMN refused BIGINT NOT NULL DEFAULT 0;
-- The last number that an export gave to a publication, and when. Neither ever goes down.
ALTER TABLE polls ADD COLUMN numbered BIGINT NOT NULL DEFAULT 0;
ALTER TABLE polls ADD COLUMN numbered_at BIGINT NOT NULL DEFAULT 0;

-- Publications that have yet to be exported, still unfiltered. `route` lists the sites that each came through.
CREATE TABLE outbound (
    sequence {serial},
    link TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    route TEXT NOT NULL,
    number BIGINT,
    numbered_at BIGINT,
    body {bytes} NOT NULL
);
CREATE INDEX outbound_by_link ON outbound (link, sequence);

-- `number` is in every id that the node makes.
CREATE TABLE nodes (number BIGINT PRIMARY KEY, name TEXT NOT NULL, version TEXT NOT NULL, started_at BIGINT NOT NULL, alive_at BIGINT NOT NULL);

CREATE TABLE audit (sequence {serial}, at BIGINT NOT NULL, actor TEXT, act TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
