name: api
description: One request a second for each key, in bursts of up to 60

identify:
  key: {header: X-API-Key}

rules:
  - {name: key, by: [key], algorithm: token-bucket, limit: 60, per: 1m, burst: 60}

headers:
  Retry-After: retry-after
