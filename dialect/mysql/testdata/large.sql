-- A schema with everything that the backend manages. What only one server has is
-- in a versioned comment.

CREATE TABLE customer (
  id int unsigned NOT NULL AUTO_INCREMENT COMMENT 'ticket',
  email varchar(120) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  name varchar(80) NOT NULL DEFAULT 'o''k \\ "x"',
  nickname varchar(20) DEFAULT 'NULL',
  legacy char(8) CHARACTER SET latin1 DEFAULT 'é',
  tier enum('basic','plus','it''s','😀') NOT NULL DEFAULT 'basic',
  flags set('mail','sms','post') DEFAULT 'mail,post',
  active boolean NOT NULL DEFAULT true,
  score tinyint DEFAULT -1,
  serial_no mediumint(7) unsigned zerofill DEFAULT 42,
  mask bit(10) DEFAULT b'101',
  born year,
  token binary(4) DEFAULT 'ab',
  secret varbinary(16) DEFAULT x'00ff27',
  greeting varchar(20) DEFAULT 'hi 😀?',
  bio text,
  settings json,
  hidden int INVISIBLE,
  created timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
  updated datetime NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  domain varchar(120) AS (substring_index(email, '@', -1)) VIRTUAL,
  PRIMARY KEY (id),
  UNIQUE KEY email (email),
  KEY by_name (name(10) DESC, score) COMMENT 'for ''search''',
  KEY by_domain (domain) USING BTREE,
  KEY by_born (born) /*!80000 INVISIBLE */ /*M!100600 IGNORED */,
  /*!80013 KEY by_lower ((lower(name))), */
  FULLTEXT KEY about (bio),
  CONSTRAINT has_at CHECK (email LIKE '%@%')
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci ROW_FORMAT=DYNAMIC STATS_PERSISTENT=1 COMMENT='People';

CREATE TABLE product (
  shop smallint NOT NULL,
  code varchar(12) NOT NULL,
  title tinytext NOT NULL,
  price decimal(8,2) unsigned NOT NULL DEFAULT 1.5,
  weight float DEFAULT 0.1,
  ratio double(9,4),
  size varchar(2) NOT NULL DEFAULT 's',
  stock int CHECK (stock >= 0),
  added date DEFAULT (CURRENT_DATE),
  expires date DEFAULT (added + INTERVAL 1 YEAR),
  ref char(36) DEFAULT (uuid()),
  notes mediumtext DEFAULT ('none \\ 😀 it''s'),
  picture longblob,
  gross decimal(10,2) AS (price * 1.2) STORED,
  PRIMARY KEY (code, shop),
  CONSTRAINT known_size CHECK (size IN ('s','m','l')),
  CONSTRAINT fair CHECK (price BETWEEN 0 AND 10000)
) DEFAULT CHARSET=utf8mb4;

CREATE TABLE purchase (
  id bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
  customer_id int unsigned NOT NULL,
  shop smallint,
  code varchar(12),
  replaces bigint,
  amount varchar(10) NOT NULL,
  lasts time(2),
  CONSTRAINT purchase_customer FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE,
  CONSTRAINT purchase_product FOREIGN KEY (code, shop) REFERENCES product (code, shop) ON DELETE SET NULL ON UPDATE CASCADE,
  FOREIGN KEY (replaces) REFERENCES purchase (id) ON DELETE RESTRICT
) DEFAULT CHARSET=utf8mb4;

CREATE TABLE place (
  name varchar(300) NOT NULL,
  spot point NOT NULL /*!80003 SRID 0 */,
  PRIMARY KEY (name(50)),
  SPATIAL KEY spot (spot)
) DEFAULT CHARSET=latin1;

CREATE TABLE visit (
  id int NOT NULL,
  day date NOT NULL,
  PRIMARY KEY (id, day)
) DEFAULT CHARSET=utf8mb4
PARTITION BY RANGE (year(day)) (
  PARTITION old VALUES LESS THAN (2020),
  PARTITION recent VALUES LESS THAN (2040) COMMENT 'busy'
);

CREATE TABLE region (id int NOT NULL, zone char(1) NOT NULL) DEFAULT CHARSET=utf8mb4
PARTITION BY LIST COLUMNS (zone) (PARTITION north VALUES IN ('a','b'), PARTITION south VALUES IN ('c'));

CREATE TABLE audit (
  n int NOT NULL AUTO_INCREMENT,
  entry varchar(100) NOT NULL,
  PRIMARY KEY (n)
) DEFAULT CHARSET=utf8mb4;

CREATE FUNCTION with_tax(net decimal(8,2)) RETURNS decimal(10,2) DETERMINISTIC NO SQL COMMENT 'adds tax'
  RETURN net * 1.2;

CREATE VIEW priced AS SELECT code, shop, with_tax(price) AS total FROM product WHERE size <> 'l';
CREATE ALGORITHM=MERGE SQL SECURITY INVOKER VIEW cheap (item) AS SELECT code FROM priced WHERE total < 5;
CREATE VIEW active_customer AS SELECT c.id, c.name FROM customer c WHERE c.active WITH CHECK OPTION;

DELIMITER //
CREATE PROCEDURE restock(IN wanted varchar(12), OUT total int) MODIFIES SQL DATA
BEGIN
  DECLARE n int DEFAULT 0;
  IF wanted <> ';' THEN
    UPDATE product SET stock = stock + 1 WHERE code = wanted;
  END IF;
  SELECT CASE WHEN n = 0 THEN sum(stock) END INTO total FROM product;
END//
CREATE TRIGGER purchase_log AFTER INSERT ON purchase FOR EACH ROW
BEGIN
  INSERT INTO audit (entry) VALUES (concat('bought ', NEW.id));
END//
DELIMITER ;
CREATE TRIGGER purchase_count AFTER INSERT ON purchase FOR EACH ROW SET @purchases = @purchases + 1;

SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT';
CREATE TRIGGER customer_name BEFORE UPDATE ON customer FOR EACH ROW SET NEW."nickname" = trim(NEW."nickname") || '';
SET sql_mode = DEFAULT;
