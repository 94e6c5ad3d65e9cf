name: causeloop-redis
description: "Causeloop with Redis: 600 a minute for each address, in one fixed window that replicas share"
extends: causeloop

rules:
  - name: ip
    algorithm: fixed-window
    align: calendar
    hints:
      sliding-log: Without Redis the text describes a sliding window; judge that deployment with causeloop.
      sliding-counter: Without Redis the text describes a sliding window; judge that deployment with causeloop.

store:
  scope: shared
  on-failure: local
  fallback-algorithm: sliding-log

assumed:
  ip.align:
    why: The text does not say where the fixed window begins.
    or: [unspecified]
  store.on-failure: With Redis down, each replica falls back to its own log.
