version: 1
variables: {region: south}
pipelines:
  stored:
    label: Stopped at its question
    stages:
      - name: first
        load: {source: plants.csv, target: first.sqlite}
      - ask: {name: least, type: integer}
      - name: second
        load:
          source: plants.csv
          target: second.sqlite
          tables:
            plants:
              pre_commit_pipeline:
                - filter: id >= ${least}
                - compute:
                    region: ${region}
