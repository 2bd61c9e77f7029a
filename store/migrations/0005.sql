-- How the service's job last went, as JSON, if it has reported that.
ALTER TABLE heartbeats ADD COLUMN last_run TEXT;
