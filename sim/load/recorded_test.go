package load_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/load"
	"github.com/limitrig/limitrig/sim/recording"
)

// together runs so many generators at once, each changed by vary, and returns their recordings.
func (b *bench) together(count int, want evidence.Verdict, vary func(i int, one *bench)) []*memoryFile {
	var all sync.WaitGroup
	files := make([]*memoryFile, count)
	for i := range count {
		one := &bench{T: b.T, Config: b.Config}
		vary(i, one)
		all.Go(func() {
			one.run(b.Context(), want, "")
			files[i] = one.file
		})
	}
	all.Wait()
	return files
}

func (b *bench) expect(r *evidence.Result, want evidence.Verdict, words string) {
	if b.Helper(); r.Verdict != want || !strings.Contains(fmt.Sprint(r.Summary, r.Notes), words) {
		b.Errorf("%s: %s %q; want %s, and %q", r.Verdict, r.Summary, r.Notes, want, words)
	}
}

func TestShardsKeepTheirThresholdsAndFigures(t *testing.T) {
	onBench(t, with503, 1, func(b *bench) {
		b.behind(b.Policy, healthy)
		b.Rate, b.Duration, b.StartAt = 160, 4*time.Second, time.Now().Add(time.Second)
		b.bound("admitted.p99<10ms")
		files := b.together(2, evidence.Fail, func(i int, one *bench) { one.Shard = load.Shard{Index: i, Count: 2} })
		r := b.check(recording.Config{}, files...)
		if b.expect(r, evidence.Fail, "admitted.p99<10ms is broken"); r.Load.Asked != 160 || r.Load.Reached != 160 || r.Load.Admitted.Count != r.Totals.Admitted || len(r.Load.Errors) > 0 {
			b.Errorf("%+v", r.Load)
		}
		b.bound("admitted.p99<60ms", "rate>=160/s")
		b.expect(b.check(recording.Config{Thresholds: b.Thresholds}, files...), evidence.Pass, "")
	})
}

func TestRunsAtOneTimeAreJudgedTogether(t *testing.T) {
	for _, c := range []struct {
		by, limit string
		keys      [2]string
		rate      load.Rate
		want      evidence.Verdict
		words     string
	}{
		{"ip", "1000", [2]string{"a", "b"}, 80, evidence.Fail, "judged as one"},
		{"ip", "100", [2]string{"a", "b"}, 40, evidence.Pass, "judged as one"},
		{"key", "1000", [2]string{"a", "a"}, 80, evidence.Inconclusive, "their callers may differ"},
		{"key", "100", [2]string{"a", "b"}, 150, evidence.Pass, "use --shard"},
	} {
		by := "zone.by=[" + c.by + "]"
		onBench(t, with429+" "+by, 1, func(b *bench) {
			b.behind(policytest.Builtin(t, "nginx", by, "zone.burst=21", "rejection.status=429", "zone.limit="+c.limit), healthy)
			b.Rate, b.Duration = c.rate, 4*time.Second
			files := b.together(2, evidence.Pass, func(i int, one *bench) {
				one.Header, one.StartAt = http.Header{"X-Api-Key": {"secret-" + c.keys[i]}}, time.Now().Add(time.Duration(i+1)*time.Millisecond)
			})
			b.expect(b.check(recording.Config{}, files...), c.want, c.words)
		})
	}
}

func TestARecordingRepeatsItsSettings(t *testing.T) {
	onBench(t, "cos organisation.limit=100 organisation.per=4s", 1, func(b *bench) {
		b.Rate, b.Duration = 50, 4*time.Second
		b.run(b.Context(), evidence.Pass, "")
		with := func(settings ...string) *evidence.Result {
			return b.check(recording.Config{Policy: policytest.Builtin(t, "cos", settings...)}, b.file)
		}
		b.expect(with(), evidence.Pass, "--set organisation.limit=100 --set organisation.per=4s")
		b.expect(with("organisation.limit=20"), evidence.Fail, "The policy differs from the recorded run's, cos, which had organisation: 100 per 4s")
	})
}

func TestALoginsWrongPasswordsAreNoErrors(t *testing.T) {
	onBench(t, with429, 1, func(b *bench) {
		b.behind(b.Policy, fails(0, 1, own, http.StatusUnauthorized))
		b.Policy = policytest.Parse(t, "extends: nginx\nidentify: {login: {paths: [/v1/things], status: 401}}\nrules: [{name: zone, limit: 100, burst: 21}]\nrejection: {status: 429}")
		b.Rate, b.Duration = 200, 2*time.Second
		if l := b.run(b.Context(), evidence.Pass, "").Load; len(l.Errors) > 0 {
			b.Error(l.Errors)
		}
	})
}
