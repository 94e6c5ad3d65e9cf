description: Does a second key give an organisation more, and do its bad keys or public calls cost it anything?
policy: cos
duration: 1m

traffic:
  - {name: bad-key, organisation: acme, request: GET /v1/organisations/1, credentials: invalid, bursts: {at: 0s, count: 20}}
  - {name: health, organisation: acme, request: GET /v1/health, bursts: {at: 0s, count: 20}}
  - {name: two-keys, organisation: acme, request: GET /v1/organisations/1, clients: 2, rate: 1/s}

expect:
  groups:
    bad-key: {unauthorized: 20}
    health: {admitted: 20}
    two-keys: {admitted: 60, rejected: 60}
  rules:
    organisation: {charged: 120}   # its rejections count, and nothing else does
