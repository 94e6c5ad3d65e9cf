# It never changes, like the file that it extends.
extends: version-1.yaml
rules:
  - {name: daily, limit: 600}
  - {name: login, before: daily, by: [ip], algorithm: sliding-log, limit: 5, per: 1m}
headers: {RateLimit-Policy: null}
