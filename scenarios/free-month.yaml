description: What is left of a Free month after one full day, and can Free send SMS?
policy: coss
start: 2026-01-30T00:00:00Z
duration: 3d

traffic:
  - name: mail                 # 3,600 recipients a day, of which 3,000 fit
    plan: free
    request: POST /v1/emails/batch
    attributes: {recipients: 2}
    until: 49h
    rate: 1/48s
    on: 1d
    off: 23h                   # silent for most of January 31
  - {name: sms, plan: free, request: POST /v1/sms, bursts: {at: 1h, count: 5}}
  - {name: sandbox-sms, plan: free, request: POST /v1/sms, attributes: {sandbox: true}, bursts: {at: 1h, count: 5}}

expect:
  during:
    - {from: 1d, until: 2d, admitted: 0, rejected: 75}   # a new day, but the same month
    - {from: 2d, until: 3d, admitted: 75, rejected: 0}
  groups:
    mail: {admitted: 1575}
    sms: {admitted: 0}
    sandbox-sms: {admitted: 5}
