# limit_req_zone $binary_remote_addr zone=api:1m rate=5r/s;
# limit_req zone=api burst=10 nodelay;
#
#   rate=5r/s            limit: 5, per: 1s (for r/m, per: 1m)
#   burst=10             burst: 11, as nginx does not count the first request; with no burst=, 1
#   limit_req_status     rejection.status
#   $http_x_api_key      by: [key], in place of $binary_remote_addr
name: nginx
description: "nginx limit_req with nodelay: 5 a second and 11 at once for each address"

identify:
  key: {header: X-API-Key}
  missing-key: skip # nginx does not count an empty key

rules:
  - name: zone
    by: [ip]
    algorithm: token-bucket
    limit: 5
    per: 1s
    burst: 11

store:
  scope: per-replica # the workers of one nginx share a zone

rejection:
  status: 503
