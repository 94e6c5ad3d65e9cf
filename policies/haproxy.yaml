# stick-table type ip size 100k expire 1m store http_req_rate(2s)
# http-request track-sc0 src
# http-request deny deny_status 429 if { sc_http_req_rate(0) gt 10 }
#
#   gt 10                limit: 10 (for ge 10, 9)
#   http_req_rate(2s)    per: 2s
#   deny_status          rejection.status; 403 if left out
#   req.hdr(x-api-key)   by: [key], in place of src
#   expire               must be two periods or more, or an idle caller is forgotten early
name: haproxy
description: "HAProxy http_req_rate: 10 in a sliding 2 s for each address, rejections included"

identify:
  key: {header: X-API-Key}
  missing-key: skip # HAProxy tracks nothing without a sample

rules:
  - name: table
    by: [ip]
    algorithm: sliding-counter
    align: first-request
    round: down
    limit: 10
    per: 2s
    count-rejections: true # as track-sc0 comes before the deny

store:
  scope: per-replica
