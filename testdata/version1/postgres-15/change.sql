ALTER TABLE plants ADD COLUMN note text, ALTER name TYPE varchar(10);
CREATE INDEX plants_name ON plants (name text_pattern_ops) WITH (fillfactor = 60);
DROP INDEX customers_tags;
