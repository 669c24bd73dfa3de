CREATE SCHEMA audit;
COMMENT ON SCHEMA audit IS 'who did what';
CREATE EXTENSION btree_gist;
CREATE EXTENSION citext;
CREATE TYPE status AS ENUM ('new', 'paid', 'lost', 'sent');
COMMENT ON TYPE status IS 'of an order';
CREATE TYPE address AS (street varchar(40), town text);
COMMENT ON COLUMN address.town IS 'or village';
CREATE DOMAIN price AS numeric(10,2) CHECK (VALUE >= 0);
COMMENT ON DOMAIN price IS 'in euros';
CREATE SEQUENCE invoice_no START 1000 INCREMENT 10;
COMMENT ON SEQUENCE invoice_no IS 'leaves gaps';
CREATE FUNCTION slug(name text) RETURNS text IMMUTABLE RETURN lower(replace(name, ' ', '-'));
COMMENT ON FUNCTION slug IS 'for addresses';

CREATE TABLE customers (
  id integer GENERATED ALWAYS AS IDENTITY (START 100 CACHE 1) PRIMARY KEY,
  email citext NOT NULL UNIQUE,
  name varchar(40) NOT NULL,
  handle text GENERATED ALWAYS AS (slug(name)) STORED,
  home address,
  tags text[] NOT NULL DEFAULT '{}',
  extra jsonb,
  token uuid DEFAULT gen_random_uuid()
) WITH (fillfactor = 80);
CREATE INDEX customers_tags ON customers USING gin (tags);
CREATE INDEX customers_handle ON customers (handle text_pattern_ops) INCLUDE (email);
ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON customers TO pg_monitor USING (name = CURRENT_USER);
COMMENT ON POLICY own ON customers IS 'only oneself';

CREATE TABLE orders (
  id serial,
  placed date NOT NULL DEFAULT CURRENT_DATE,
  customer_id integer NOT NULL REFERENCES customers DEFERRABLE INITIALLY DEFERRED,
  invoice bigint DEFAULT nextval('invoice_no'),
  status status NOT NULL DEFAULT 'new',
  total price NOT NULL,
  PRIMARY KEY (id, placed)
) PARTITION BY RANGE (placed);
CREATE TABLE orders_2030 PARTITION OF orders FOR VALUES FROM ('2030-01-01') TO ('2031-01-01');
CREATE TABLE audit.orders_old PARTITION OF orders FOR VALUES FROM (MINVALUE) TO ('2030-01-01');
CREATE INDEX orders_open ON orders (customer_id) WHERE status <> 'sent';
CREATE TABLE lines (
  order_id integer, placed date, item varchar(20) CHECK (item NOT IN ('none', 'void')),
  FOREIGN KEY (order_id, placed) REFERENCES orders ON DELETE CASCADE
);

CREATE TABLE bookings (
  room integer, during tstzrange, notice interval DEFAULT '1 day',
  CONSTRAINT one_at_a_time EXCLUDE USING gist (room WITH =, during WITH &&)
);
COMMENT ON CONSTRAINT one_at_a_time ON bookings IS 'no overlaps';

CREATE TABLE audit.events (id bigserial PRIMARY KEY, at timestamptz DEFAULT now(), what varchar(20));
CREATE TABLE audit.logins (origin inet) INHERITS (audit.events);
CREATE FUNCTION audit.note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO audit.events (what) VALUES (tg_table_name);
  RETURN NULL;
END $$;
CREATE TRIGGER noted AFTER INSERT OR UPDATE OF total ON orders FOR EACH ROW EXECUTE FUNCTION audit.note();
COMMENT ON TRIGGER noted ON orders IS 'keeps the log';
CREATE PROCEDURE mark(wanted status) LANGUAGE sql AS 'UPDATE orders SET status = wanted';

CREATE VIEW sales AS SELECT o.customer_id, c.name, o.status, o.total FROM orders o JOIN customers c ON c.id = o.customer_id;
CREATE VIEW paid AS SELECT name, total FROM sales WHERE status = 'paid';
COMMENT ON VIEW paid IS 'money in';
CREATE MATERIALIZED VIEW best AS SELECT name, sum(total) AS total FROM paid GROUP BY name;
CREATE UNIQUE INDEX best_name ON best (name);
COMMENT ON MATERIALIZED VIEW best IS 'refreshed nightly';
