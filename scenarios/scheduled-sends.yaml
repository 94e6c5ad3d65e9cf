description: Which day pays for a scheduled send, and which gets the refund if it is refused after midnight?
policy: coss
set: {plans.pro.email.day.limit: 100}
start: 2026-01-01T23:00:00Z
duration: 3h

traffic:
  - name: scheduled            # charged today; refused tomorrow, at 00:30
    <<: &tens {organisation: acme, request: POST /v1/emails/batch, attributes: {recipients: 10}}
    scheduled: 90m
    downstream: refuse
    bursts: {at: 0s, count: 6, over: 1m}
  - name: today
    <<: *tens
    bursts: {at: 30m, count: 10, over: 1m}
  - name: tomorrow
    <<: *tens
    bursts: {at: 70m, count: 10, over: 1m}
  - name: after-the-refund     # it went to the day that was charged
    <<: *tens
    bursts: {at: 2h, count: 1}

expect:
  groups:
    today: {admitted: 4}
    tomorrow: {admitted: 10}
    after-the-refund: {admitted: 0}
  rules:
    email.day: {charged: 140, refunded: 60}
