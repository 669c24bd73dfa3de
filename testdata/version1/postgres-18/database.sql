CREATE EXTENSION btree_gist;
CREATE TABLE plants (id serial PRIMARY KEY, name varchar(20) NOT NULL, stock integer);
CREATE TABLE leases (
  plot int4range,
  during daterange,
  rent integer,
  yearly integer GENERATED ALWAYS AS (rent * 12) VIRTUAL,
  CONSTRAINT fair CHECK (rent < 10) NOT ENFORCED
);
INSERT INTO plants (name, stock) VALUES ('fern', 3), ('moss', 5), ('ivy', 0);
INSERT INTO leases VALUES ('[1,2)', '[2031-01-01,2032-01-01)', 40);
