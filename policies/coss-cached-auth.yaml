name: coss-cached-auth
description: "coss with valid keys cached, so that only invalid ones meet the authentication buckets"
extends: coss

rules:
  - name: api.authentication.key
    match: {key: invalid}
  - name: api.authentication.ip
    match: {key: invalid}
