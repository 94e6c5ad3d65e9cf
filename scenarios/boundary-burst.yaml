description: How much can one caller get through around the edge of a fixed window?
policy: cos
start: 2026-01-01T12:00:00Z
duration: 2m

traffic:
  - name: caller
    request: GET /v1/organisations/1
    bursts:
      - {at: 59s, count: 60}   # all of the minute that is ending
      - {at: 60s, count: 60}   # all of the next

expect:
  requests: 120
  admitted: 120
  rules:
    organisation: {rejected: 0, peak: 120}
