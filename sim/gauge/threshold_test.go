package gauge_test

import (
	"strings"
	"testing"

	"github.com/limitrig/limitrig/sim/gauge"
)

func TestBadThresholds(t *testing.T) {
	for text, want := range map[string]string{
		"fast": "write one such as", "admitte.p99<5ms": "admitted", "p99<50": "unit", "latency<5ms": "percentile",
		"errors.timout<1": "timeout", "errors<0.01": "1%", "rate>max": "not a rate", "rate.p99>5": "no parts", "p100<1s": "no such figure",
	} {
		if _, err := gauge.ParseThresholds([]string{text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", text, err, want)
		}
	}
}
