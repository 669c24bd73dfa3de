# yaml-language-server: $schema=../../docs/pipelines.schema.json
# The service is yours to name. It answers /shops/NAME with {"geo": {"lat": 52.52, "lon": 13.405}}.
version: 1
pipelines:
  enrich:
    label: Add coordinates from a web service. It needs GEO_TOKEN
    variables: {service: }
    stages:
      - load:
          source: data/shops.csv
          target: out/enrich.sqlite
          tables:
            shops:
              - trim
              - dedupe: _id
              - http:
                  url: ${service}/shops/{name}?country={country}
                  headers:
                    Authorization: Bearer ${env.GEO_TOKEN}
                  columns:
                    latitude: {path: geo.lat, type: "decimal(9,6)"}
                    longitude: {path: geo.lon, type: "decimal(9,6)"}
                  missing: null
                  timeout: 10s
                  retries: 5
                  concurrency: 4
              - upsert: _id
