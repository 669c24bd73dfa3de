version: 1
pipelines:
  stored:
    stages:
      - ask: {name: least, type: integer}
      - ask: {approve: plants}
      - name: plants
        load:
          source: plants.csv
          target: shop.sqlite
          tables:
            plants:
              - filter: id >= ${least}
