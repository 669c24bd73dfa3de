version: 1
pipelines:
  stored:
    stages:
      - name: tenants
        load:
          source: plants.csv
          targets: [north.sqlite, south.sqlite]
          mode: append
      - export: {source: south.sqlite, to: "plants-${run.date}.csv"}
