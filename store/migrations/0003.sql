-- What a channel's next report must make up for: 'missed' while nothing has brought it up to date after this report
-- failed, and 'repeated' after this one was delivered out of order.
ALTER TABLE deliveries ADD COLUMN debt TEXT;
CREATE INDEX deliveries_by_debt ON deliveries (channel, sequence) WHERE debt IS NOT NULL;
UPDATE deliveries SET debt = 'missed'
    WHERE state = 'failed' AND kind = 'report' AND channel IN (SELECT channel FROM outlets) AND NOT EXISTS (
        SELECT 1 FROM deliveries AS later
        WHERE later.channel = deliveries.channel AND later.state = 'delivered' AND later.sequence > deliveries.sequence
    );

-- When the channel is brought up to date, if no other report has done that by then.
ALTER TABLE outlets ADD COLUMN catch_up_at BIGINT;
CREATE INDEX outlets_by_catch_up ON outlets (catch_up_at) WHERE catch_up_at IS NOT NULL;
-- The first of the failures since its last success, and 1 once its owner has been told of them.
ALTER TABLE outlets ADD COLUMN failing_since BIGINT;
ALTER TABLE outlets ADD COLUMN warned BIGINT NOT NULL DEFAULT 0;

-- A silence holds it back, and it is looked at again then.
ALTER TABLE notices ADD COLUMN held_until BIGINT;
CREATE INDEX notices_by_hold ON notices (held_until) WHERE held_until IS NOT NULL;

-- 1 while it is stale, or some subscription runs out of budget in it.
ALTER TABLE scopes ADD COLUMN blind BIGINT NOT NULL DEFAULT 0;
CREATE INDEX scopes_by_blindness ON scopes (view) WHERE blind = 1;
UPDATE scopes SET blind = 1 WHERE data LIKE '%"stale":true%' OR data LIKE '%"over_budget":["%';

-- A source whose polls fail, or with no `source` a scope whose last publication was refused.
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
    told {bytes} NOT NULL,
    PRIMARY KEY (view, scope, source)
);
CREATE INDEX troubles_by_due ON troubles (due_at) WHERE due_at IS NOT NULL;
