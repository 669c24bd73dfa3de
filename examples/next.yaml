# The next version of one table of the nursery: a rename, a longer name and a new column.
__schema:
  - {type: table, name: suppliers, primary_key: [id]}
  - {type: column, name: suppliers.id, data_type: integer, auto_increment: true}
  - {type: column, name: suppliers.name, data_type: varchar(80), nullable: false}
  - {type: column, name: suppliers.country_code, data_type: varchar(2), nullable: false, renamed_from: country}
  - {type: column, name: suppliers.organic, data_type: boolean, nullable: false, default: false}
  - {type: index, name: suppliers.suppliers_name, data_type: unique, columns: [name]}
