# yaml-language-server: $schema=../../docs/pipelines.schema.json
version: 1
pipelines:
  steps:
    label: Every built-in step that needs no server
    stages:
      - name: clean
        load:
          source: data/*.csv
          target: out/steps.sqlite
          exclude: [countries]
          tables:
            shops:
              pre_commit_pipeline:
                - select: {except: [internal note, tags]}
                - trim
                - dedupe: {key: _id, keep: last}
                - rename: {columns: {_id: ext_id}, new_key: id}
                - case: {columns: name, to: title}
                - case: {columns: country, to: upper}
                - map: {column: open, values: {Y: true, N: false}, type: boolean, unmapped: error}
                - lookup: {table: countries, match: {country: code}, columns: {country: name}}
                - upsert: {key: ext_id}
            orders:
              pre_commit_pipeline:
                - filter: status != "void"
                - replace: {columns: price, find: $}
                - cast:
                    price: decimal(8,2)
                    placed: {type: date, format: DD/MM/YYYY}
                - assert: {that: quantity > 0, message: an order needs a quantity}
                - compute:
                    total: price * quantity

      - name: tags
        load:
          source: {files: {path: data/shops.csv, table: shop_tags}}
          target: out/steps.sqlite
          tables:
            shop_tags:
              - lookup: {from: out/steps.sqlite, table: shops, match: {_id: ext_id}, columns: {shop_id: id}}
              - select: [shop_id, tags]
              - split: tags
              - rename: {tags: tag}
              - dedupe
              - upsert: [shop_id, tag]

      - name: totals
        load:
          source: out/steps.sqlite
          target: out/totals.sqlite
          include: [shop_totals]
          tables:
            orders:
              - group:
                  by: shop
                  columns:
                    orders: count()
                    revenue: sum(total)
                    latest: max(placed)
              - rename: {table: shop_totals}
