CREATE TABLE sale (id integer PRIMARY KEY, code varchar(9));
CREATE TABLE diary (id integer PRIMARY KEY);
CREATE VIEW codes AS SELECT concat(code, _utf8mb3' ', _utf8mb3'x') AS code FROM sale;
