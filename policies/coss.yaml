name: coss
description: "coss.com read literally: eight stacked buckets, and send quotas by plan"

identify:
  key: {header: Authorization, scheme: Bearer}
  missing-key: unauthorized

attributes:
  recipients: {count: [to, cc, bcc, "emails.#.to", "emails.#.cc", "emails.#.bcc"], default: 1}
  segments: {body: segments, default: 1}
  category: {body: category, default: transactional}
  environment: {default: production}
  sandbox: {default: false}

rules:
  # Authentication comes before any other limit.
  - name: api.authentication.key
    match: {key: any}
    by: [key]
    algorithm: token-bucket
    limit: 50
    per: 1s
    burst: 100
    locked: true
    report: on-refusal
    rejection: &authentications
      body: {error: {code: too_many_authentications, message: Too many requests are authenticating.}}

  - name: api.authentication.ip
    match: {key: any}
    by: [ip]
    algorithm: token-bucket
    limit: 100
    per: 1s
    burst: 200
    locked: true
    report: on-refusal
    rejection: *authentications

  - name: api.auth_failure
    match: {key: any}
    charged-by: {key: invalid}
    by: [ip]
    algorithm: token-bucket
    limit: 30
    per: 1m
    burst: 30
    lockout: 0s
    report: always
    locked: true
    rejection:
      body: {error: {code: too_many_failed_authentications, message: Too many requests with invalid keys.}}

  # Each request counts against one route bucket.
  - name: api.read
    match: {methods: GET}
    one-of: route
    by: [key]
    algorithm: token-bucket
    limit: 50
    per: 1s
    burst: 100

  - name: api.send
    match:
      methods: POST
      paths:
        - /v1/emails
        - /v1/emails/batch
        - /v1/sms
        - /v1/inboxes/*/messages
        - /v1/inboxes/*/messages/*/reply
        - /v1/broadcasts
        - /v1/hooks/messages
        - /v1/hooks/endpoints/*/test
        - /v1/verifications
    one-of: route
    by: [key]
    algorithm: token-bucket
    limit: 20
    per: 1s
    burst: 50

  - name: risk.assess
    match:
      paths: [/v1/risk/assessments, /v1/risk/email, /v1/risk/ip, /v1/risk/phone, /v1/risk/content]
    one-of: route
    by: [key]
    algorithm: token-bucket
    limit: 100
    per: 1s
    burst: 200

  - name: risk.limit
    match: {paths: /v1/risk/limit}
    one-of: route
    by: [key]
    algorithm: token-bucket
    limit: 500
    per: 1s
    burst: 1000

  - name: api.write
    one-of: route
    by: [key]
    algorithm: token-bucket
    limit: 10
    per: 1s
    burst: 30

  # The send quotas, at Pro's amounts. A send is charged to all of them or none.
  - name: email.second
    match: &email
      methods: POST
      paths: &email-paths
        - /v1/emails
        - /v1/emails/batch
        - /v1/inboxes/*/messages
        - /v1/inboxes/*/messages/*/reply
        - /v1/broadcasts
    algorithm: token-bucket
    limit: 14
    per: 1s
    cost: recipients
    <<: &quota
      by: [organisation]
      together: quotas
      refund: true
      report: never
      rejection:
        body: {error: {code: quota_exceeded, message: The send is over the quota.}}

  - name: email.marketing
    match:
      - {methods: POST, paths: /v1/broadcasts}
      - {methods: POST, paths: *email-paths, where: {category: marketing}}
    algorithm: token-bucket
    limit: 10
    per: 1s
    queue: false
    cost: recipients
    <<: *quota

  - name: email.day
    match: *email
    except: &sandbox {where: {sandbox: true}}
    algorithm: fixed-window
    align: calendar
    limit: 100000
    per: 1d
    cost: recipients
    <<: *quota

  - name: email.month
    match: *email
    except: *sandbox
    algorithm: fixed-window
    align: calendar
    limit: unlimited
    per: month
    cost: recipients
    <<: *quota

  - name: email.sandbox.day
    match: {<<: *email, where: {sandbox: true}}
    by: [organisation, environment]
    algorithm: fixed-window
    align: calendar
    limit: 100
    per: 1d
    cost: recipients
    <<: *quota

  # An override gives a sub-account its quotas, within the organisation's.
  - name: email.sub-account.second
    match: *email
    by: [organisation, sub-account]
    algorithm: token-bucket
    limit: unlimited
    per: 1s
    cost: recipients
    <<: *quota

  - name: email.sub-account.day
    match: *email
    by: [organisation, sub-account]
    algorithm: fixed-window
    align: calendar
    limit: unlimited
    per: 1d
    cost: recipients
    <<: *quota

  - name: sms.second
    match: &sms {methods: POST, paths: /v1/sms}
    algorithm: token-bucket
    limit: 10
    per: 1s
    cost: segments
    <<: *quota

  - name: sms.day
    match: *sms
    except: *sandbox
    algorithm: fixed-window
    align: calendar
    limit: 10000
    per: 1d
    cost: segments
    <<: *quota

  - name: sms.sandbox.day
    match: {<<: *sms, where: {sandbox: true}}
    by: [organisation, environment]
    algorithm: fixed-window
    align: calendar
    limit: 100
    per: 1d
    cost: segments
    <<: *quota

default-plan: pro
plans:
  free:
    email.second: 2
    email.marketing: 2
    email.day: 3000
    email.month: 3000
    sms.second: unlimited
    sms.day: 0            # SMS only in a sandbox
  pro: {}
  scale: &scale
    email.second: 50
    email.marketing: 50
    email.day: 1000000
    sms.second: 30
    sms.day: 100000
  enterprise: *scale      # until an override gives the contract's rates

idempotency:
  header: Idempotency-Key
  for: 24h

headers:
  RateLimit-Limit: limit
  RateLimit-Remaining: remaining
  RateLimit-Reset: {value: reset, as: seconds, round: up}
  Retry-After: retry-after

rejection:
  status: 429
  content-type: application/json
  body:
    error:
      type: rate_limit_error
      code: rate_limited
      message: Too many requests.
  optional: [error.message]

unauthorized:
  status: 401
  body:
    error: {type: authentication_error, code: invalid_api_key}

assumed:
  identify.key: The text does not say where the key is sent.
  attributes.recipients: The text does not show a request.
  attributes.segments: The text does not show a request.
  attributes.category: The text does not say what marks an email as marketing.
  api.auth_failure.charged-by: While an address's failure allowance is empty, all its requests are refused.
  api.auth_failure.lockout: The text says "for a while"; here, until the allowance holds one failure again.
  api.auth_failure.report: On a 401 the headers report the failure allowance.
  api.authentication.key.report: &when-refusing The headers report this bucket only when it refuses.
  api.authentication.ip.report: *when-refusing
  api.send.match: &paths The text names kinds of request, not paths.
  risk.assess.match: *paths
  risk.limit.match: *paths
  email.second.match: *paths
  email.second.algorithm: &bucket
    why: &second A per-second quota is a bucket that holds one second's worth.
    or: [fixed-window, sliding-log, sliding-counter]
  email.second.report: &route On a quota refusal the headers report the route bucket, which stays charged.
  email.marketing.match: *paths
  email.marketing.algorithm: *bucket
  email.marketing.queue: Marketing over its pace is refused, not queued.
  email.marketing.report: *route
  email.day.match: *paths
  email.day.align: &days Days are UTC.
  email.day.report: *route
  email.month.match: *paths
  email.month.align: Months are UTC.
  email.month.report: *route
  email.month.rejection.body.error.code: The text gives the monthly quota no error code.
  email.sandbox.day.match: *paths
  email.sandbox.day.limit: &smaller The text says only "smaller".
  email.sandbox.day.align: *days
  email.sandbox.day.report: *route
  email.sub-account.second.match: *paths
  email.sub-account.second.algorithm: *second
  email.sub-account.second.report: *route
  email.sub-account.day.match: *paths
  email.sub-account.day.align: *days
  email.sub-account.day.report: *route
  sms.second.match: *paths
  sms.second.algorithm: *bucket
  sms.second.report: *route
  sms.day.match: *paths
  sms.day.align: *days
  sms.day.report: *route
  sms.sandbox.day.match: *paths
  sms.sandbox.day.limit: *smaller
  sms.sandbox.day.align: *days
  sms.sandbox.day.report: *route
  default-plan: The text names no default.
  plans.free.sms.second: The text gives a Free sandbox no SMS rate.
  plans.enterprise: Enterprise rates are by contract.
  idempotency: A replay never waits for quota, and a key is remembered for a day.
  headers.RateLimit-Reset.round:
    why: The text does not say how Reset is rounded.
    or: [down, nearest]
  rejection.content-type: The text names no media type.
  unauthorized: The text gives no status or body for an invalid key.
