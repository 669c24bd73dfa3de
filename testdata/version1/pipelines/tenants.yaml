# yaml-language-server: $schema=../../docs/pipelines.schema.json
version: 1
pipelines:
  tenants:
    label: Give every tenant the same list of countries
    stages:
      - load:
          source: data/countries.csv
          targets: [out/north.sqlite, out/south.sqlite, out/west.sqlite]
          parallel: 2
          keys: {countries: code}

  bulk:
    label: Commit as the load goes, so that it can be resumed
    stages:
      - load:
          source: data/orders.csv
          target: out/bulk.sqlite
          commit_every: 2
