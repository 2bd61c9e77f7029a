-- By what right the alert's subscription saw its record: 0 as a reader, 1 as its owner, 2 for owners.
ALTER TABLE alerts ADD COLUMN grounds BIGINT NOT NULL DEFAULT 0;

-- Owners whom a view's data names, and who wait for an account.
CREATE TABLE newcomers (
    name TEXT NOT NULL,
    view TEXT NOT NULL,
    since BIGINT NOT NULL,
    PRIMARY KEY (name, view)
);

-- The records of streams that newcomers will be told of.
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
CREATE INDEX awaited_records_by_name ON awaited_records (name, view);
