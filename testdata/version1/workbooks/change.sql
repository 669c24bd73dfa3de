ALTER TABLE plants ADD COLUMN height INTEGER;
CREATE INDEX plants_stock ON plants (stock);
