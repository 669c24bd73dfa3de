__schema:
  - {type: column, name: parent.id, data_type: bigint, primary_key: yes}
