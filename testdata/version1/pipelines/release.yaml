# yaml-language-server: $schema=../../docs/pipelines.schema.json
version: 1
pipelines:
  release:
    label: Load with approval, then publish
    variables:
      title: Orders
    stages:
      - ask: {name: least, type: integer, prompt: The smallest quantity to load}
      - ask: {approve: orders}
      - name: orders
        load:
          source: data/orders.csv
          target: out/release.sqlite
          tables:
            orders:
              - filter: quantity >= ${least}
      - export:
          source: out/release.sqlite
          to: out/orders-${run.id}.xlsx
      - docs:
          source: out/release.sqlite
          to: out/docs
          title: ${title}
      - command: [echo, "published orders of ${least} or more"]
