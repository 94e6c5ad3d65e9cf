package evidence

// Calls says what became of the things that clients wanted done. A call is one
// first attempt and its retries.
type Calls struct {
	// Calls is the sum of Succeeded, Abandoned, Failed and Unfinished.
	Calls     int64 `json:"calls"`
	Succeeded int64 `json:"succeeded"`
	// Abandoned were given up after a rejection or an overload. Failed got 401 or
	// were refused downstream. Unfinished were still waiting at the end.
	Abandoned  int64 `json:"abandoned"`
	Failed     int64 `json:"failed"`
	Unfinished int64 `json:"unfinished"`

	Retries int64 `json:"retries"`
	// Amplification is the requests for each call, to three decimals.
	Amplification float64 `json:"amplification"`
	// P50 and P99 are times from a first attempt to its success, rounded up to three
	// digits. They are 0 if no call succeeded.
	P50 Micros `json:"p50_us"`
	P99 Micros `json:"p99_us"`
	// Messages went over WebSockets, and are neither calls nor requests.
	Messages int64 `json:"messages,omitempty"`
}

// Affected says whom the rejections fell on.
type Affected struct {
	// Rejected of all Clients had at least one rejection.
	Clients  int `json:"clients"`
	Rejected int `json:"rejected"`
	// Most lists the few with the most, worst first.
	Most []Loser `json:"most"`
	// Paths does so for the methods and paths of replayed logs.
	Paths []Loser `json:"paths,omitempty"`
	// Holders does so for what else the rules count by in logs, such as organisations.
	Holders []Holders `json:"holders,omitempty"`
}

// Holders are those who have a counter each under the rules that count By the same.
type Holders struct {
	By []string `json:"by"`
	// Rejected counts those that these rules refused, and Most lists the worst few.
	Rejected int     `json:"rejected"`
	Most     []Loser `json:"most"`
}

// A Loser is one client or path that had rejections.
type Loser struct {
	Name     string `json:"name"`
	Requests int64  `json:"requests"`
	Rejected int64  `json:"rejected"`
}

// A Backend is the load on what stands behind the limiter.
type Backend struct {
	// Capacity and Queue are how many it may serve at once, and keep waiting. A
	// Capacity of 0 is no bound.
	Capacity int `json:"capacity"`
	Queue    int `json:"queue"`
	// Peak is the most that it held at once, served or waiting.
	Peak   int64 `json:"peak"`
	Served int64 `json:"served"`
}

// Runs describes a scenario over consecutive seeds, from the result's own.
type Runs struct {
	Count int `json:"count"`
	// Figures leaves out those that were 0 in every run.
	Figures []Estimate `json:"figures"`
}

// An Estimate is one figure over several runs.
type Estimate struct {
	// Name and Rule are those of a Check on the figure.
	Name string `json:"name"`
	Rule string `json:"rule,omitempty"`
	// Time says that the values are microseconds.
	Time bool    `json:"time,omitempty"`
	Mean float64 `json:"mean"`
	// Low and High are the 95% confidence interval of the mean.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Min  float64 `json:"min"`
	Max  float64 `json:"max"`
}
