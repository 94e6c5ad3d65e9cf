description: Which sends use up the quota, when some are refused downstream, replayed or too large?
policy: coss
duration: 10s

# One organisation on Pro, whose bucket holds 14 recipients and refills in a second.
traffic:
  - name: bounced              # admitted, refused by the backend, and refunded
    <<: &batch {organisation: acme, plan: pro, request: POST /v1/emails/batch}
    attributes: {recipients: 14}
    downstream: refuse
    bursts: {at: 1s, count: 1}
  - name: resent               # fits at the same instant only because of the refund
    <<: *batch
    attributes: {recipients: 14}
    bursts: {at: 1s, count: 1}

  - name: retried              # sent twice, charged once
    <<: *batch
    attributes: {recipients: 7}
    idempotency-key: order-1
    bursts: {at: 4s, count: 2}
  - name: following            # the first takes the other 7, and the second finds none
    <<: *batch
    attributes: {recipients: 7}
    bursts: {at: 4s, count: 2}

  - name: oversized            # more than a full bucket holds, so waiting does not help
    <<: *batch
    attributes: {recipients: 15}
    bursts: [{at: 7s, count: 1}, {at: 9s, count: 1}]

expect:
  requests: 8
  admitted: 5
  refused-downstream: 1
  replayed: 1
  groups:
    resent: {admitted: 1}
    following: {admitted: 1, rejected: 1}
    oversized: {rejected: 2}
  rules:
    api.send: {charged: 8}     # the route bucket is never refunded
    email.second: {rejected: 3, charged: 28, refunded: 14, peak: 14}
    email.day: {rejected: 0, charged: 28, refunded: 14}
