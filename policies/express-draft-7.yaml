# rateLimit({windowMs: 2000, limit: 10, standardHeaders: 'draft-7', legacyHeaders: false})
#
# The settings map as in the policy express.
name: express-draft-7
description: "express-rate-limit with the headers of IETF draft 7: 10 in 2 s for each address"
extends: express

headers:
  X-RateLimit-Limit: null
  X-RateLimit-Remaining: null
  X-RateLimit-Reset: null
  RateLimit: "limit={limit}, remaining={remaining}, reset={reset}"
  RateLimit-Policy: "{limit};w={window}"
