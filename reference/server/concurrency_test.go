package server

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

func TestConcurrencyCountsRequestsInProgress(t *testing.T) {
	p, err := policies.Parse(yamlfile.Source{File: "p.yaml", Data: []byte(`
rules: {name: busy, by: ip, algorithm: concurrency, limit: 2}
headers: {Retry-After: retry-after}`)})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		handler := New(Config{Policy: p}).Handler(0)
		starts := []int{0, 100, 200, 310, 320, 410}
		got := make([]string, len(starts))
		var all sync.WaitGroup
		for i, start := range starts {
			all.Go(func() {
				time.Sleep(time.Duration(start) * time.Millisecond)
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
				r.Header.Set(ServiceTimeHeader, "300ms")
				handler.ServeHTTP(w, r)
				got[i] = w.Header().Get("Retry-After")
			})
		}
		all.Wait()
		if want := []string{"", "", "1", "", "1", ""}; !slices.Equal(got, want) {
			t.Errorf("got the waits %q, want %q", got, want)
		}
	})
}
