CREATE TABLE plants (id int NOT NULL AUTO_INCREMENT PRIMARY KEY, name varchar(20) NOT NULL, stock int) DEFAULT CHARSET=utf8mb4;
CREATE TABLE customer (
  id int unsigned NOT NULL AUTO_INCREMENT COMMENT 'ticket',
  email varchar(120) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  name varchar(80) NOT NULL DEFAULT 'o''k',
  tier enum('basic','plus') NOT NULL DEFAULT 'basic',
  flags set('mail','sms','post') DEFAULT 'mail,post',
  active boolean NOT NULL DEFAULT true,
  score tinyint DEFAULT -1,
  serial_no mediumint(7) unsigned zerofill DEFAULT 42,
  mask bit(10) DEFAULT b'101',
  born year,
  ratio double(9,4),
  token binary(4) DEFAULT 'ab',
  bio mediumtext,
  settings json,
  hidden int INVISIBLE,
  added date DEFAULT (CURRENT_DATE),
  created timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  updated datetime NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  domain varchar(120) AS (substring_index(email, '@', -1)) VIRTUAL,
  PRIMARY KEY (id),
  UNIQUE KEY email (email),
  KEY by_name (name(10) DESC, score) COMMENT 'for search',
  KEY by_domain (domain) USING BTREE,
  KEY by_born (born) INVISIBLE,
  KEY by_lower ((lower(name))),
  FULLTEXT KEY about (bio) WITH PARSER ngram,
  CONSTRAINT modest CHECK (score < 0) NOT ENFORCED,
  CONSTRAINT has_at CHECK (email LIKE '%@%')
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci ROW_FORMAT=DYNAMIC STATS_PERSISTENT=1 COMMENT='People';
CREATE TABLE purchase (
  id bigint NOT NULL PRIMARY KEY,
  customer_id int unsigned NOT NULL,
  CONSTRAINT purchase_customer FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE
) DEFAULT CHARSET=utf8mb4;
CREATE TABLE place (
  name varchar(300) NOT NULL,
  spot point NOT NULL SRID 0,
  PRIMARY KEY (name(50) DESC),
  SPATIAL KEY spot (spot)
) DEFAULT CHARSET=latin1;
CREATE TABLE visit (id int NOT NULL, day date NOT NULL, PRIMARY KEY (id, day)) DEFAULT CHARSET=utf8mb4
PARTITION BY RANGE (year(day)) (PARTITION old VALUES LESS THAN (2020), PARTITION recent VALUES LESS THAN (2040) COMMENT 'busy');
CREATE FUNCTION with_tax(net decimal(8,2)) RETURNS decimal(10,2) DETERMINISTIC NO SQL COMMENT 'adds tax' RETURN net * 1.2;
CREATE PROCEDURE restock(IN wanted int) MODIFIES SQL DATA UPDATE plants SET stock = stock + 1 WHERE id = wanted;
CREATE ALGORITHM=MERGE SQL SECURITY INVOKER VIEW stocked AS SELECT name FROM plants WHERE stock > 0;
CREATE TRIGGER counted AFTER INSERT ON purchase FOR EACH ROW SET @purchases = @purchases + 1;

INSERT INTO plants (name, stock) VALUES ('fern', 3), ('moss', 5), ('ivy', 0);
INSERT INTO customer (id, email, flags, mask, born, ratio, bio, settings, hidden, added, created, updated) VALUES
  (7, 'a@example.com', '', b'1111111111', 1999, 1.25, '😀', '{"k": [1, 2.5]}', 7, '2031-01-02', '2031-03-04 05:06:07.089', '2020-01-01');
INSERT INTO purchase VALUES (1, 7);
INSERT INTO place VALUES ('Zürich', ST_GeomFromText('POINT(1 2)'));
INSERT INTO visit VALUES (1, '2019-05-06'), (2, '2031-05-06');
