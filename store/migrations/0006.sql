-- A source's newest snapshot has replaced the rows up to this one, so none of them is the latest.
ALTER TABLE rgma_entries ADD COLUMN replaced BIGINT NOT NULL DEFAULT 0;

-- This is 1 if the row says that its scope was deleted.
ALTER TABLE outbound ADD COLUMN is_deletion BIGINT NOT NULL DEFAULT 0;

-- Each record of a view in update mode, as it last passed a link's filter.
CREATE TABLE crossed_records (
    link TEXT NOT NULL,
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    at BIGINT NOT NULL,
    frame TEXT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (link, scope, key)
);

-- What stands around those records in their events, by its digest.
CREATE TABLE crossed_frames (digest TEXT PRIMARY KEY, at BIGINT NOT NULL, body {bytes} NOT NULL);
