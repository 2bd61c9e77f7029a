-- 0 is info, 1 warning and 2 critical.
ALTER TABLE alerts ADD COLUMN severity BIGINT NOT NULL DEFAULT 1;

-- It is null where the host is the scope.
ALTER TABLE alerts ADD COLUMN host TEXT;

-- The row has critical news, which does not wait for the next report.
ALTER TABLE notices ADD COLUMN is_urgent BIGINT NOT NULL DEFAULT 0;
CREATE INDEX urgent_notices ON notices (channel, lane) WHERE is_urgent = 1;

-- When critical news last went ahead of the next report.
ALTER TABLE lanes ADD COLUMN hurried_at BIGINT;

-- The report has critical news, for which a failing channel is tried more often.
ALTER TABLE deliveries ADD COLUMN is_urgent BIGINT NOT NULL DEFAULT 0;
