__schema:
  - type: metadata
    name: schema
    properties: {"version":1,"complete":true,"engine":"sqlite","export":{"version":1,"origin":["4f978885d86424a2","dcbe256803bc6bb6"]}}
  - type: table
    name: plants
    properties: {"primary_key":["id"],"escapes":true,"counter":3}
  - type: column
    name: plants.id
    properties: {"type":"bigint","nullable":false,"auto_increment":true}
  - type: column
    name: plants.name
    properties: {"type":"string","nullable":false,"length":20}
  - type: column
    name: plants.stock
    properties: {"type":"bigint","nullable":true,"native_type":"INT"}
  - type: column
    name: plants.price
    properties: {"type":"decimal","nullable":true,"precision":6,"scale":2}
  - type: column
    name: plants.sown
    properties: {"type":"date","nullable":true}
  - type: column
    name: plants.note
    properties: {"type":"text","nullable":true}
  - type: index
    name: plants.plants_name
    properties: {"columns":[{"column":"name","collation":"NOCASE"}],"type":"unique"}
plants:
  - id: 1
    name: fern
    stock: 3
    price: 2.50
    sown: 2031-01-02
    note: "=tbd"
  - id: 2
    name: moss
    stock: 5
    price: null
    sown: 1850-06-07
    note: ""
  - id: 3
    name: ivy
    stock: 0
    price: 10.00
    sown: null
    note: null
__export:
  - record: hcgIAAAAAAADvyALunH24DnsicGFydHMiOnsiMTA1OTA3ODUxOTg2NTgyNjY3NDEiOjE2NDA5NTQ5ODMzNTA3ODA4MDY2LCIxMDkyMTQwNzExMzg2MzE2MTc5MyI6MTY0MjQ0MDQyMjc5NjMzNjYyNTcsIjEwOTM5NzE0NjY0OTM0ODQ2NzkwIjoxNzQwMzk2OTMwMDk0Nzc3NDU5OSwiMTUwNTkxNjEyMDAxMjgzMzYyMzIiOjg5OTYxMDk3MzMyOTA5NzIwNDEsIjIzNzY1ODUwMTk0MDQxNzA4NDkiOjg3NTIxODcwMjAyMzQ3MTc3OTAsIjMxNzk3NjI2NTAzMjYyMjExNDIiOjM3MDY3MzYyMzY3NjE1Mjk0MTQsIjk0MTYzNjgzOTE5NDg5NTMwOTkiOjc3ODQxMjgwMzg3MzEzMjA4NDUsIjk3NTY3MjY1NTU3NTYwODg0MTkiOjEyMjkyMTA2OTUzNDU5MTQxOTY1fSwidGFibGVzIjpbeyJuYW1lIjp7Im5hbWUiOiJwbGFudHMifSwiY29sdW1ucyI6W3sibmFtZSI6ImlkIiwia2luZCI6ImJpZ2ludCIsImtleSI6dHJ1ZX0seyJuYW1lIjoibmFtZSIsImtpbmQiOiJzdHJpbmcifSx7Im5hbWUiOiJzdG9jayIsImtpbmQiOiJiaWdpbnQifSx7Im5hbWUiOiJwcmljZSIsImtpbmQiOiJkZWNpbWFsIn0seyJuYW1lIjoic293biIsImtpbmQiOiJkYXRlIn0seyJuYW1lIjoibm90ZSIsImtpbmQiOiJ0ZXh0In1dLCJyb3dzIjozLCJieXRlcyI6NTkxfV19
  - record: hIJBQbeCNTvwaXjGrUmosR5fstqOG2JmFGLYZnTIuMZT8L1hf1Y49WXcxVB3773fN
