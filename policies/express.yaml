# rateLimit({windowMs: 2000, limit: 10}), with the memory store
#
#   limit                limit
#   windowMs             per
#   statusCode           rejection.status
#   keyGenerator         by: [key], if it returns the X-API-Key header
#   standardHeaders      the policies express-draft-6, express-draft-7 and express-draft-8
name: express
description: "express-rate-limit with its legacy headers: 10 in 2 s for each address"

identify:
  key: {header: X-API-Key}

rules:
  - name: client
    by: [ip]
    algorithm: fixed-window
    align: first-request
    limit: 10
    per: 2s

store:
  scope: per-replica

headers:
  X-RateLimit-Limit: limit
  X-RateLimit-Remaining: remaining
  X-RateLimit-Reset: {value: reset, as: epoch}
  Retry-After: retry-after
