CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (parent_id int, CONSTRAINT belongs FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
INSERT INTO parent VALUES (1);
INSERT INTO child VALUES (1);
-- The statements of a sync with schema.yaml, up to where it was killed.
CREATE TABLE `schemactl_memo_522b99d3d2bb` (id int PRIMARY KEY) COMMENT '{"version":1,"table":"child","foreign_key":{"name":"belongs","columns":["parent_id"],"parent":{"name":"parent"},"parent_columns":["id"],"on_delete":"CASCADE"}}';
ALTER TABLE `child` DROP FOREIGN KEY `belongs`;
ALTER TABLE `parent` MODIFY COLUMN `id` bigint NOT NULL;
