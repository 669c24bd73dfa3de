version: 1
pipelines:
  stored:
    stages:
      - load: {source: plants.csv, target: shop.sqlite, mode: append, commit_every: 2}
