version: 1
pipelines:
  custom:
    label: Use a source, a step and a stage that main.go adds
    stages:
      - load:
          source: {count: {to: 3}}
          target: out/custom.sqlite
          tables:
            numbers:
              - repeat: {times: 2}
        on:
          repeated: {announce: Repeated}
