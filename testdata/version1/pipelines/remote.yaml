# yaml-language-server: $schema=../../docs/pipelines.schema.json
# The servers are yours to name. Each should hold the files of data/inbox.
version: 1
pipelines:
  https:
    label: Load one file from the web
    variables: {url: }
    stages:
      - load:
          source: {files: {path: "${url}/monday.csv", table: stock, stall_timeout: 20s}}
          target: out/https.sqlite

  s3:
    label: Fetch from a bucket, load, and upload an export. It needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
    variables: {endpoint: , bucket: }
    stages:
      - fetch:
          from: s3://${bucket}/*.csv?endpoint=${endpoint}
          to: out/s3/
      - load: {source: out/s3/*.csv, target: out/s3.sqlite}
      - export: {source: out/s3.sqlite, to: out/stock.xlsx, force: true}
        on:
          file_written:
            upload: s3://${bucket}/exports/?endpoint=${endpoint}

  sftp:
    label: Stream files through a command, and move them on the server. It needs SFTP_PASSWORD
    variables: {user: , host: , host_key: }
    stages:
      - load:
          source:
            command:
              file: sftp://${user}:${env.SFTP_PASSWORD}@${host}/*.csv?host_key=${host_key}
              run: [cat, "{file}"]
          target: out/sftp.sqlite
        on:
          file_read:
            move: sftp://${user}:${env.SFTP_PASSWORD}@${host}/done/?host_key=${host_key}
