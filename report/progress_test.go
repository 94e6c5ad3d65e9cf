package report

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressIsQuietAtFirstAndThenSparing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		p := NewProgress(&log)
		for second := range 16 {
			p.Show(float64(second) / 16)
			time.Sleep(time.Second)
		}
		p.Close()
		const tail = " left; Ctrl-C gives the result so far\n"
		if got, want := log.String(), "12% done, about 15s"+tail+"75% done, about 5s"+tail; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
