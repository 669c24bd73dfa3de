ALTER TABLE plants ADD COLUMN "note" TEXT;
CREATE INDEX "plants_name" ON "plants" ("name");
DROP INDEX shelf_code;
