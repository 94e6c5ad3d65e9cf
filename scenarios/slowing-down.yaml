description: Is it better to slow down as Remaining falls, or to back off after a 429?
policy: causeloop
duration: 2m

traffic:
  - name: watchful             # 20 a second, until fewer than 100 remain
    request: GET /v1/issues
    client: causeloop-adaptive
  # The same pace until it is told, at 30s, to wait 30 s. If the jitter brings its
  # retry early, that is refused too, and the wait doubles to a minute.
  - name: headlong
    request: GET /v1/issues
    client: {like: causeloop-backoff, pause: 50ms}

expect:
  groups:
    watchful: {rejected: 0, admitted: {min: 1000, max: 1200}}
    headlong: {rejected: {min: 1}, admitted: {min: 600, max: 1200}, abandoned: 0}
