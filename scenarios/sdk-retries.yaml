description: How large a burst of sends does the SDK get through, and does it retry what can never fit?
policy: coss
duration: 10s

traffic:
  - name: burst                # 14 at once, and 14 on each of two retries a second apart
    request: POST /v1/emails
    client: coss-sdk
    bursts: {at: 0s, count: 45}
  - name: oversized            # refused without Retry-After
    request: POST /v1/emails/batch
    attributes: {recipients: 15}
    client: coss-sdk
    bursts: {at: 0s, count: 1}

expect:
  groups:
    burst: {succeeded: 42, abandoned: 3, retries: 48, p50: 1s, p99: 2s}
    oversized: {requests: 1, abandoned: 1}
