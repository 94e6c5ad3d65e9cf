name: cos-per-ip
description: "cos with its roadmap item: a counter for each address in front of the public one"
extends: cos

rules:
  - name: public-ip
    before: public
    match: {paths: [/v1/health, /v1/version]}
    by: [ip]
    algorithm: fixed-window
    align: calendar
    limit: 60
    per: 1m
    count-rejections: true
    rejection:
      body:
        detail: "Address rate limit exceeded. Retry after {retry-after} {second|seconds}."

assumed:
  public-ip.limit: The text gives no value, and says that limits will not decrease.
