# The key that version-1.yaml cannot hold beside its own. It never changes either.
policy: cos
duration: 1m
deployment: {replicas: 3, store: {sync: 1s}}
traffic: {rate: 5/s}
