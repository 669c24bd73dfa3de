# yaml-language-server: $schema=../../docs/pipelines.schema.json
version: 1
pipelines:
  command:
    label: Read what gzip and Miller make of a file
    stages:
      - label: Make a compressed file to read
        archive: {file: data/orders.csv, to: out/compressed/, keep: true}

      - load:
          source:
            command:
              file: out/compressed/*.gz
              run:
                - [gzip, --decompress, --stdout, "{file}"]
                - [mlr, --csv, --ofs, ";", filter, '$status == "paid"']
              table: paid
              delimiter: ";"
              columns: [id, shop, quantity]
              idle_timeout: 30s
          target: out/command.sqlite
          tables:
            paid: [dedupe]
