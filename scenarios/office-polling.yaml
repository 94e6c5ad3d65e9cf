description: How many people behind one address can poll at the advised intervals, and does a WebSocket help?
policy: causeloop
duration: 2m

# One person polls 12 + 6 + 2 times a minute, so thirty fill the limit exactly.
traffic:
  - {name: reports, request: GET /v1/reports/jobs/1, client: poller-5s, <<: &thirty {clients: 30, ip: 198.51.100.1}}
  - {name: exports, request: GET /v1/exports/1, client: poller-10s, <<: *thirty}
  - {name: unread, request: GET /v1/me/notifications/unread-count, client: poller-30s, <<: *thirty}
  - {name: stream, websocket: true, rate: 1/s, <<: *thirty}

expect:
  requests: 1200
  rejected: 0
  messages: 3600
  rules:
    ip: {peak: 600}
