description: On which plans does a broadcast at full pace leave room for transactional mail?
policy: coss
duration: 20s

traffic:
  - {name: free-broadcast, organisation: small, plan: free, request: POST /v1/broadcasts, rate: 10/s}
  - {name: pro-broadcast, organisation: large, plan: pro, request: POST /v1/broadcasts, rate: 20/s}
  # Free gives marketing all of its 2 a second. Pro gives it 10 of 14.
  - {name: free-receipts, organisation: small, plan: free, request: POST /v1/emails, from: 2s, rate: 1/s}
  - {name: pro-receipts, organisation: large, plan: pro, request: POST /v1/emails, from: 2s, rate: 1/s}

expect:
  groups:
    free-receipts: {admitted: 0}
    pro-receipts: {rejected: 0}
    pro-broadcast: {admitted: 209}   # 10, and 10 a second for 19.95 s
