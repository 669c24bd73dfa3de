# A schema that the nursery's stored orders do not fit.
__schema:
  - {type: column, name: orders.note, data_type: varchar(22), nullable: false}
