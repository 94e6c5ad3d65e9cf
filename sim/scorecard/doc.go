// Package scorecard measures the verdict's error rates. It holds only tests, as
// testing/synctest needs one: they run the real attack code against the
// reference server on a virtual clock. "make scorecard" runs them at full size.
package scorecard
