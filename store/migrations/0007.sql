-- What a scope's functions of time remember: one entry with all of it, and the samples taken since.
CREATE TABLE series_log (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    number BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (view, scope, number)
);

-- A publication is packed once it is in a run. With a `base`, its body is its differences from that.
-- A snapshot that `repeats` another has no body.
ALTER TABLE history ADD COLUMN packed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE history ADD COLUMN base BIGINT;
ALTER TABLE history ADD COLUMN repeats BIGINT;
CREATE INDEX history_by_scope ON history (packed, view, scope, at, id, size);
CREATE INDEX history_by_base ON history (base) WHERE base IS NOT NULL;
CREATE INDEX history_by_repeats ON history (repeats, at) WHERE repeats IS NOT NULL;

CREATE TABLE history_bases (
    id BIGINT PRIMARY KEY,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    size BIGINT NOT NULL,
    body {bytes} NOT NULL
);
CREATE INDEX history_bases_by_scope ON history_bases (view, scope, at);

-- Successive publications of a scope, whose records lie by key in `history_blocks`.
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
    contents {bytes} NOT NULL
);
CREATE INDEX history_runs_by_scope ON history_runs (view, scope, first_at);

CREATE TABLE history_blocks (
    view TEXT NOT NULL,
    run BIGINT NOT NULL,
    first_key {bytes} NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (view, run, first_key)
);

INSERT INTO counters (name, value) VALUES ('packed_at', 0);
