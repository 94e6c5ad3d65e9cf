description: What gets through while Redis is down, and does counting resume afterwards?
policy: cos
duration: 4m

traffic:
  - name: polite               # half the limit, so it never notices
    request: GET /v1/organisations/1
    rate: 30/min
  - name: runaway              # spends each minute's 60 in its first 6 s
    request: GET /v1/organisations/2
    rate: 10/s

events:
  - {at: 90s, for: 45s, redis: down}

expect:
  requests: 2520
  unenforced: 473              # 450 from the runaway, and 23 from the polite caller at 90s, 92s ... 134s
  groups:
    polite: {rejected: 0}
    runaway: {admitted: 690}   # 60 in each of four minutes, the third's from 135s, and the 450
  rules:
    organisation:
      charged: 2047            # every request but the unenforced: rejections count too
      peak: 510                # the 450, and straight after them the third minute's 60
