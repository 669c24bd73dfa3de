# yaml-language-server: $schema=../../docs/pipelines.schema.json
version: 1
pipelines:
  inbox:
    label: Load whatever has arrived, and put it away
    stages:
      - label: Stand in for a delivery
        fetch: {from: data/inbox/*.csv, to: out/inbox/}

      - load:
          source:
            files: {path: out/inbox/*.csv, table: stock, optional: true}
          target: out/inbox.sqlite
          tables:
            stock:
              - dedupe: {key: id, keep: last}
              - upsert: id
        on:
          file_read:
            - archive: {to: out/archive/, keep: true}
            - command: [gzip, --test, "{file}"]

      - move: {file: out/inbox/monday.csv, to: out/done/}
      - delete: {file: out/inbox/tuesday.csv}
