INSERT INTO customers (email, name, home, tags) VALUES ('a@example.com', 'Shop One', '(Main St,Town)', '{x}'), ('b@example.com', 'Shop Two', NULL, '{}');
INSERT INTO orders (placed, customer_id, status, total) VALUES ('2030-05-06', 100, 'paid', 12.5), ('2020-01-01', 101, 'sent', 3);
INSERT INTO lines VALUES (1, '2030-05-06', 'fern');
INSERT INTO bookings VALUES (1, '[2031-01-01,2031-01-02)');
INSERT INTO audit.logins (what, origin) VALUES ('in', '10.0.0.1');
