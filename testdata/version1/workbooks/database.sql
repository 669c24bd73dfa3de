CREATE TABLE plants (id INTEGER PRIMARY KEY AUTOINCREMENT, name VARCHAR(20) NOT NULL, stock INT, price DECIMAL(6,2), sown DATE, note TEXT);
CREATE UNIQUE INDEX plants_name ON plants (name COLLATE NOCASE);
INSERT INTO plants VALUES (1, 'fern', 3, 2.5, '2031-01-02', '=tbd'), (2, 'moss', 5, NULL, '1850-06-07', ''), (3, 'ivy', 0, 10, NULL, NULL);
