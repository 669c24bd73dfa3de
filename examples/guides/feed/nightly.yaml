version: 1
pipelines:
  nightly:
    stages:
      - load:
          source: {path: incoming/*.csv, table: products}
          schema: products.yaml
          target: shop.sqlite
          mode: mirror
          max_delete: 25%
          changes: last-load.jsonl
        on:
          file_read: {move: done/}
