# limit_req zone=api burst=10;
#
# Without nodelay, nginx serves one request at once and holds up to burst= more,
# each until its turn. The settings map as in the policy nginx.
name: nginx-queue
description: "nginx limit_req without nodelay: 5 a second for each address, and 10 more in a queue"
extends: nginx

rules:
  - name: zone
    queue: true
