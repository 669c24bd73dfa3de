ALTER TABLE plants ADD COLUMN note int INVISIBLE, MODIFY name varchar(10) NOT NULL, ADD KEY plants_name (name(4));
ALTER TABLE customer DROP KEY by_domain;
