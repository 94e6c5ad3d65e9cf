# rateLimit({windowMs: 2000, limit: 10, standardHeaders: 'draft-8', legacyHeaders: false})
#
# The settings map as in the policy express. Any identifier is accepted.
name: express-draft-8
description: "express-rate-limit with the headers of IETF draft 8: 10 in 2 s for each address"
extends: express

headers:
  X-RateLimit-Limit: null
  X-RateLimit-Remaining: null
  X-RateLimit-Reset: null
  RateLimit: {each: '"{any}"; r={remaining}; t={reset}'}
  RateLimit-Policy: {each: '"{any}"; q={limit}; w={window}'}
