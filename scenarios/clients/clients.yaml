# The clients that a traffic group can name.

immediate: {retries: 3, retry-after: ignore, delay: 0s}
fixed-delay: {retries: 3, retry-after: ignore, delay: 1s}
full-jitter: {retries: 5, retry-after: ignore, delay: 1s, max-wait: 1m, backoff: full-jitter}
decorrelated-jitter: {retries: 5, retry-after: ignore, delay: 1s, max-wait: 1m, backoff: decorrelated-jitter}

# The samples in the documentation of cos.
cos-python: {retries: 2, retry-on: 429, retry-after: obey, delay: 60s}
cos-curl: {retries: 3, retry-on: [408, 429, 500, 502, 503, 504], retry-after: obey, delay: 2s}
cos-pager: {retries: 0, pause: 1s}

# The advice of causeloop. It gives no number of retries, and no rule for slowing.
causeloop-backoff: {retries: 5, retry-on: 429, retry-after: start, backoff: double, jitter: 500ms}
causeloop-adaptive: {retries: 5, retry-on: 429, retry-after: obey, pause: 50ms, slow-below: 100, slowest: 2s}
poller-5s: {retries: 0, pause: 5s}
poller-10s: {retries: 0, pause: 10s}
poller-30s: {retries: 0, pause: 30s}

# The SDK of coss. The number of retries is assumed.
coss-sdk: {retries: 2, retry-on: 429, retry-after: require, max-wait: 60s}
