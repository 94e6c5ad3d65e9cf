# httprate.LimitBy(10, 2*time.Second, keyFunc), with the local counter
#
#   requestLimit         limit
#   windowLength         per
#   keyFunc              by: [key], if it returns the X-API-Key header
#
# httprate 0.16 fails the check retry-after: one window is too short a wait for a
# caller who spends everything as a window begins. --skip retry-after accepts that.
name: httprate
description: "go-chi/httprate: 10 in a sliding 2 s for each address"

identify:
  key: {header: X-API-Key}

rules:
  - name: client
    by: [ip]
    algorithm: sliding-counter
    align: unspecified # windows count from the start of the process
    round: nearest
    limit: 10
    per: 2s

store:
  scope: per-replica

headers:
  X-RateLimit-Limit: limit
  X-RateLimit-Remaining: remaining
  X-RateLimit-Reset: {value: reset, as: epoch, round: down} # so up to 1 s early
  Retry-After: {value: retry-after, accuracy: window}
