package limiter

// A Bucket is a token bucket, kept as the time at which it is full again
// (GCRA). It starts full. Refill is continuous and exact: 3 tokens per 7 s
// never drifts, because times carry a remainder.
type Bucket struct {
	limit, burst int64
	per          Time
	token, depth Exact // the refill times of one token and of burst tokens
}

// An Exact time is Whole microseconds and Part/limit of one more.
type Exact struct {
	Whole Time
	Part  int64
}

// A Level is the state of a Bucket.
type Level struct {
	Full Exact
	// Last is the latest time charged. A clock behind it is moved up to it.
	Last Time
}

// NewBucket returns a bucket that holds burst tokens and gains limit every per.
// All three are positive.
func NewBucket(limit int64, per Time, burst int64) *Bucket {
	b := &Bucket{limit: limit, per: per, burst: burst}
	b.token, b.depth = b.refillTime(1), b.refillTime(burst)
	return b
}

// Price is the time in which the bucket gains cost tokens, or all its tokens if
// it holds fewer.
func (b *Bucket) Price(cost int64) Exact {
	if cost == 1 {
		return b.token
	}
	return b.refillTime(min(cost, b.burst))
}

// Take returns what Charge and Fits do, in one step.
func (b *Bucket) Take(s Level, now Time, cost int64) (_ Level, fits bool) {
	price := b.token
	if cost != 1 {
		price = b.Price(cost)
	}
	debt := b.add(s.debt(now), price)
	if fits = cost <= b.burst; b.depth.less(debt) {
		debt, fits = b.depth, false
	}
	now = max(now, s.Last)
	return Level{Full: Exact{now + debt.Whole, debt.Part}, Last: now}, fits
}

// Fits implements Algorithm.
func (b *Bucket) Fits(s Level, now Time, cost int64) bool {
	_, fits := b.Take(s, now, cost)
	return fits
}

// Charge implements Algorithm. A counted rejection empties the bucket and puts
// it in no debt.
func (b *Bucket) Charge(s Level, now Time, cost int64) Level {
	s, _ = b.Take(s, now, cost)
	return s
}

// Refund implements Algorithm. A full time in the past means only "full".
func (b *Bucket) Refund(s Level, _, _ Time, cost int64) Level {
	s.Full = b.sub(s.Full, b.Price(cost))
	return s
}

// Status implements Algorithm.
func (b *Bucket) Status(s Level, now Time, cost int64) Status {
	debt := s.debt(now)
	used, _ := mulDiv(int64(debt.Whole), b.limit, debt.Part+int64(b.per)-1, int64(b.per)) // Up: only whole tokens remain.
	until := func(used int64) Time {
		if wait := b.sub(debt, b.Price(used)).Ceil(); wait > 0 {
			return max(now, s.Last) + wait
		}
		return now
	}
	status := Status{Remaining: b.burst - used, Reset: until(0), Next: until(max(used-1, 0)), Retry: Never}
	if cost <= b.burst {
		status.Retry = until(b.burst - cost)
	}
	return status
}

// Expiry implements Algorithm.
func (b *Bucket) Expiry(s Level) Time { return max(s.Full.Ceil(), s.Last) }

// debt is how long the bucket takes to fill, from now.
func (s Level) debt(now Time) Exact {
	now = max(now, s.Last)
	if s.Full.Whole < now {
		return Exact{}
	}
	return Exact{s.Full.Whole - now, s.Full.Part}
}

func (b *Bucket) refillTime(tokens int64) Exact {
	whole, part := mulDiv(tokens, int64(b.per), 0, b.limit)
	return Exact{Time(whole), part}
}

func (b *Bucket) add(x, y Exact) Exact {
	sum := Exact{x.Whole + y.Whole, x.Part + y.Part}
	if sum.Part >= b.limit {
		return Exact{sum.Whole + 1, sum.Part - b.limit}
	}
	return sum
}

func (b *Bucket) sub(x, y Exact) Exact {
	return b.add(x, Exact{-y.Whole - 1, b.limit - y.Part})
}

func (x Exact) less(y Exact) bool {
	return x.Whole < y.Whole || x.Whole == y.Whole && x.Part < y.Part
}

// Ceil rounds up to the microsecond.
func (x Exact) Ceil() Time {
	if x.Part > 0 {
		return x.Whole + 1
	}
	return x.Whole
}
