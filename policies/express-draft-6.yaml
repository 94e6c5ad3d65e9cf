# rateLimit({windowMs: 2000, limit: 10, standardHeaders: 'draft-6', legacyHeaders: false})
#
# The settings map as in the policy express.
name: express-draft-6
description: "express-rate-limit with the headers of IETF draft 6: 10 in 2 s for each address"
extends: express

headers:
  X-RateLimit-Limit: null
  X-RateLimit-Remaining: null
  X-RateLimit-Reset: null
  RateLimit-Limit: limit
  RateLimit-Remaining: remaining
  RateLimit-Reset: reset
  RateLimit-Policy: "{limit};w={window}"
