description: On an ordinary day of customers large and small, whom do the send quotas touch?
policy: coss
duration: 1d

traffic:
  - name: customers
    clients: 200
    plans: {free: 80%, pro: 20%}
    zipf: 1.1
    rate: 20/h
    daily: {peak: 14h, low: 20%}
    client: coss-sdk
    mix:
      - {weight: 60, request: GET /v1/emails}
      - {weight: 35, request: POST /v1/emails, attributes: {recipients: 2}}
      - {weight: 3, request: POST /v1/emails, downstream: refuse}
      - {weight: 2, request: GET /v1/emails, credentials: invalid}

expect:
  groups:
    customers/free: {rejected: {min: 1000}}   # the largest uses up its 3,000
    customers/pro: {rejected: 0}
  rules:
    email.day: {peak: {min: 3000}}
