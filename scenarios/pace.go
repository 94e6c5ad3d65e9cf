package scenarios

import "time"

// PerSecond is the number of requests in one second.
func (r Rate) PerSecond() float64 { return r.density() * float64(time.Second/time.Microsecond) }
