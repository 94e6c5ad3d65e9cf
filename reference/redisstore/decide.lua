-- The twin of Fits, Charge and Refund in package limiter; the store suite keeps
-- the two alike. It returns each counter's state, and Go derives the headers.
--
-- ARGV: the deadline on this server's clock, now, the time charged (0 unless this
-- is a refund), how long keys outlive their use in ms (0 for ever), then WIDTH
-- values for each charge.
-- KEYS: two for each charge, its counter and that of the previous window.
-- The reply begins with this server's clock.
-- Numbers stay below 2^53 and become text only through %d.

local time = redis.call('TIME')
local clock = time[1] * 1000000 + time[2]
if clock > tonumber(ARGV[1]) then return redis.error_reply('ERR the request reached Redis after its deadline') end

local now, charged, linger = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local MAX_COUNT = 2 ^ 51
local WIDTH = 10

local function text(n) return string.format('%d', n) end

local function numbers(line, count)
  local list = {}
  for word in string.gmatch(line or '', '%S+') do list[#list + 1] = tonumber(word) end
  for i = #list + 1, count do list[i] = 0 end
  return list
end

local function expire(key, at)
  if linger > 0 then redis.call('PEXPIRE', key, text(math.max(math.ceil((at - now) / 1000), 0) + linger)) end
end

local function save(key, state, expiry)
  local words = {}
  for i, n in ipairs(state) do words[i] = text(n) end
  redis.call('SET', key, table.concat(words, ' '))
  expire(key, expiry)
end

-- floor((a*b + add) / c) for b, add <= c, by long multiplication: a*b may pass 2^53.
local function muldiv(a, b, add, c)
  local quotient, remainder, high = 0, add, 0
  while a > 0 do
    if b >= c then high, b = high + 1, b - c end
    if a % 2 == 1 then
      quotient, remainder = quotient + high, remainder + b
      if remainder >= c then quotient, remainder = quotient + 1, remainder - c end
    end
    a, b, high = math.floor(a / 2), b * 2, high * 2
  end
  return quotient
end

local kinds = {}

-- State: full (whole, part), last. Arguments: limit, price (whole, part), depth (whole, part).
function kinds.bucket(key, _, cost, capacity, limit, price, pricePart, depth, depthPart)
  local state = numbers(redis.call('GET', key), 3)
  local at = math.max(now, state[3])
  local debt, part = price, pricePart
  if state[1] >= at then debt, part = debt + state[1] - at, part + state[2] end
  if part >= limit then debt, part = debt + 1, part - limit end
  local over = debt > depth or (debt == depth and part > depthPart)
  return {
    fits = cost <= capacity and not over,
    state = function() return state end,
    charge = function()
      state = over and {at + depth, depthPart, at} or {at + debt, part, at}
      save(key, state, state[1] + 1)
    end,
    refund = function()
      local whole, rest = state[1] - price, state[2] - pricePart
      if rest < 0 then whole, rest = whole - 1, rest + limit end
      save(key, {whole, rest, state[3]}, math.max(whole + 1, state[3]))
    end,
  }
end

-- State: start, current, previous. Arguments: per, bias, how long a window
-- matters, and the start of the calendar window (0 to begin at a first request).
function kinds.window(key, previousKey, cost, limit, per, bias, life, calendar)
  local stored = numbers(redis.call('GET', key), 3)
  local state = {now, 0, 0}
  local used = stored[2] + stored[3] > 0
  if calendar > 0 then
    state = {calendar, stored[2], life > per and numbers(redis.call('GET', previousKey), 3)[2] or 0}
  elseif used and now < stored[1] + per then
    state = stored
  elseif stored[2] > 0 and now < stored[1] + life then
    state = {stored[1] + per, 0, stored[2]}
  end
  local weighted = muldiv(state[3], math.min(state[1] + per - now, per), bias, per)
  return {
    fits = cost <= limit - state[2] - weighted,
    state = function() return state end,
    charge = function()
      state[2] = math.min(state[2] + math.min(cost, limit), MAX_COUNT)
      save(key, state, state[1] + life)
    end,
    refund = function()
      local i = (charged >= stored[1] and 2) or (charged >= stored[1] - per and 3)
      if used and i then
        stored[i] = math.max(stored[i] - cost, 0)
        save(key, stored, stored[1] + life)
      end
    end,
  }
end

-- A hash: "head tail used" under 'ends', and "at cost" under each position from
-- head up to tail. Arguments: per.
function kinds.log(key, _, cost, limit, per)
  local head, tail, used = unpack(numbers(redis.call('HGET', key, 'ends'), 3))
  local function get(i) return unpack(numbers(redis.call('HGET', key, text(i)), 2)) end
  local function put(i, at, amount) redis.call('HSET', key, text(i), text(at) .. ' ' .. text(amount)) end
  local function newest() return head < tail and (get(tail - 1)) or 0 end
  local function trimmed(by)
    local i, left = head, used
    while i < tail do
      local at, amount = get(i)
      if at + per > by then break end
      i, left = i + 1, left - amount
    end
    return i, left
  end
  local function drop()
    local _, amount = get(head)
    redis.call('HDEL', key, text(head))
    head, used = head + 1, used - amount
  end
  local function finish()
    redis.call('HSET', key, 'ends', text(head) .. ' ' .. text(tail) .. ' ' .. text(used))
    expire(key, newest() + per)
  end
  return {
    fits = cost <= limit - select(2, trimmed(now)),
    -- The entries that must leave before the cost fits, and the rest as one.
    state = function()
      local list, i, left = {}, trimmed(now)
      while i < tail - 1 and (#list == 0 or (cost <= limit and cost > limit - left)) do
        local at, amount = get(i)
        list[#list + 1] = at
        list[#list + 1] = amount
        i, left = i + 1, left - amount
      end
      if left > 0 then
        list[#list + 1] = newest()
        list[#list + 1] = left
      end
      return list
    end,
    charge = function()
      local at, amount = math.max(now, newest()), math.min(cost, limit)
      local live = trimmed(at)
      while head < live do drop() end
      if head < tail and newest() == at then
        local _, held = get(tail - 1)
        amount = math.min(amount, limit - held)
        put(tail - 1, at, held + amount)
      else
        put(tail, at, amount)
        tail = tail + 1
      end
      used = used + amount
      while used - select(2, get(head)) >= limit do drop() end
      finish()
    end,
    refund = function()
      local i = tail
      while i > head and (get(i - 1)) >= charged do i = i - 1 end
      if i == tail or charged + per <= math.max(now, newest()) then return end
      local at, amount = get(i)
      used = used - math.min(cost, amount)
      if amount > cost then
        put(i, at, amount - cost)
      else
        tail = tail - 1
        for j = i, tail - 1 do put(j, get(j + 1)) end
        redis.call('HDEL', key, text(tail))
      end
      finish()
    end,
  }
end

local counters, fits = {}, true
for i = 1, #KEYS / 2 do
  local first, values = 5 + (i - 1) * WIDTH, {}
  for j = first + 3, first + WIDTH - 1 do values[#values + 1] = tonumber(ARGV[j]) end
  local counter = kinds[ARGV[first]](KEYS[2 * i - 1], KEYS[2 * i], unpack(values))
  counter.spends = {[true] = ARGV[first + 1] == '1', [false] = ARGV[first + 2] == '1'}
  counters[i], fits = counter, fits and counter.fits
end

local reply = {clock}
for i, counter in ipairs(counters) do
  if charged > 0 then
    counter.refund()
  elseif counter.spends[fits] then
    counter.charge()
  end
  local state = counter.state()
  reply[#reply + 1] = counter.fits and 1 or 0
  reply[#reply + 1] = #state
  for _, n in ipairs(state) do reply[#reply + 1] = n end
end
return reply
