name: cos
description: "C.O.S. API v1: 60 a calendar minute for each organisation, in Redis, failing open"

identify:
  key: {header: Authorization, scheme: Bearer}
  missing-key: unauthorized
  public: &public [/v1/health, /v1/version]

rules:
  - name: public
    match: {paths: *public}
    one-of: traffic
    by: []
    algorithm: fixed-window
    align: calendar
    limit: 60
    per: 1m
    count-rejections: true
    rejection:
      body:
        detail: "Public rate limit exceeded. Retry after {retry-after} {second|seconds}."

  - name: organisation
    one-of: traffic
    by: [organisation]
    algorithm: fixed-window
    align: calendar
    limit: 60
    per: 1m
    count-rejections: true

store:
  scope: shared
  on-failure: open
  clock: replica

headers:
  X-RateLimit-Limit: limit
  X-RateLimit-Remaining: remaining
  X-RateLimit-Reset: {value: reset, as: epoch}
  Retry-After: retry-after

rejection:
  status: 429
  content-type: application/problem+json
  body:
    type: https://cosprotocol.io/errors/rate-limit-exceeded
    title: Rate Limit Exceeded
    status: 429
    detail: "Organisation rate limit exceeded. Retry after {retry-after} {second|seconds}."
    cos_error_code: RATE_LIMIT_EXCEEDED
    retry_after: "{retry-after}"
    instance: "{path}"

unauthorized:
  status: 401
  report: organisation

assumed:
  identify.missing-key: A missing or invalid key gets 401 and is not counted.
  public.one-of: A public path does not also charge the organisation.
  rejection.body.detail: The text shows one wording, as an example.
  store.clock: Each replica picks the window by its own clock.
  unauthorized.report: On a 401, and while Redis is down, the headers report a full allowance.
