// Serves express-rate-limit on the listening socket that it inherits as
// descriptor 3. The one argument is the limiter's options, as JSON.
import express from 'express'
import { rateLimit } from 'express-rate-limit'

const { keyHeader, ...options } = JSON.parse(process.argv[2])
if (keyHeader) options.keyGenerator = (request) => request.get(keyHeader) ?? ''

express()
  .use(rateLimit(options))
  .use((request, response) => response.send('ok'))
  .listen({ fd: 3 })
