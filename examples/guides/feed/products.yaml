# The table that the feed fills.
__schema:
  - {type: table, name: products, primary_key: [sku]}
  - {type: column, name: products.sku, data_type: varchar(10)}
  - {type: column, name: products.name, data_type: text, nullable: false}
  - {type: column, name: products.price, data_type: "decimal(8,2)", nullable: false}
