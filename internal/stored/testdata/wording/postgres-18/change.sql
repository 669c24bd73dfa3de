ALTER TABLE sale ADD COLUMN remark varchar(20);
ALTER TABLE diary ADD COLUMN entry varchar(20);
