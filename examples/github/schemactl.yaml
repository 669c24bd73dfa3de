# yaml-language-server: $schema=../../docs/schemactl.schema.json
version: 1
environments:
  review:
    source: {path: schema/, sql_dialect: postgres}
    target: git:HEAD:schema/
    prune: true
  production:
    source: schema/
    target: env:DATABASE_URL
    prune: true
    sync: {deny: loses-data}
    apply: {deny: loses-data}
