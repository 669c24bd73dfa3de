INSERT INTO customer (id, email, name, tier, flags, active, mask, born, bio, settings, hidden, created, updated) VALUES
  (1, 'a@x.example', 'Ash', '😀', '', 4, b'1111111111', 1999, 'likes ferns\r\n\\ \0', '{"k": [1, 2.5]}', 7, '2031-03-04 05:06:07.089', '2020-01-01'),
  (7, 'b@y.example', 'Birch', 'it''s', 'sms', 0, NULL, NULL, NULL, NULL, NULL, '1999-12-31 23:59:59', '2020-01-02');
INSERT INTO customer (id, email) VALUES (90, 'gone@x.example');
DELETE FROM customer WHERE id = 90;
INSERT INTO product (shop, code, title, price, weight, ratio, stock, added, ref, picture) VALUES
  (1, 'fern', 'Fern', 2.50, 16777216, 1.2345, 3, '2031-01-01', 'a', x'00ff5c27'),
  (1, 'ivy', 'Ivy', 9.99, 1.2345678, NULL, NULL, '2031-01-02', 'b', '');
INSERT INTO purchase (id, customer_id, shop, code, replaces, amount, lasts) VALUES
  (2, 7, 1, 'ivy', NULL, '12', '-100:00:00.25'), (1, 1, 1, 'fern', 2, '3', '10:00:00');
INSERT INTO place VALUES ('Zürich', ST_GeomFromText('POINT(1 2)'));
INSERT INTO visit VALUES (1, '2019-05-06'), (2, '2031-05-06');
INSERT INTO region VALUES (1, 'a'), (2, 'c');
