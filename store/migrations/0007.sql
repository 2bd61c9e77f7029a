-- What a scope's functions of time remember: one entry with all of it, and the samples taken since.
CREATE TABLE series_log (
    view TEXT NOT NULL,
    scope TEXT NOT NULL,
    number BIGINT NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (view, scope, number)
);
