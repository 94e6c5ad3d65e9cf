package replay

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

var benchLines = flag.Int("lines", 10_000_000, "the length of the benchmark's log")

// generate writes a combined log of 200 requests a second from up to 100,000
// clients to 20,000 paths, a few of each being much the busiest. One line in ten
// is up to 5 s late, as when a server logs a slow request on its completion.
func generate(w io.Writer, lines int) error {
	random := rand.New(rand.NewPCG(1, 2))
	clients, paths := rand.NewZipf(random, 1.1, 20, 99_999), rand.NewZipf(random, 1.1, 5, 19_999)
	methods := []string{"GET", "GET", "GET", "POST"}
	queries := []string{"", "", "?page=2&sort=name"}
	agents := []string{"curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36"}
	out := bufio.NewWriter(w)
	for i := range lines {
		at, client := noon.Add(time.Duration(i/200)*time.Second), clients.Uint64()*151
		if random.IntN(10) == 0 {
			at = at.Add(-time.Duration(1+random.IntN(5)) * time.Second)
		}
		fmt.Fprintf(out, "10.%d.%d.%d - - [%s] \"%s /v1/products/%d%s HTTP/1.1\" 200 %d \"https://shop.example/catalogue\" \"%s\"\n",
			client>>16, client>>8&255, client&255, at.Format("02/Jan/2006:15:04:05 -0700"),
			methods[random.IntN(4)], paths.Uint64(), queries[random.IntN(3)], random.IntN(50_000), agents[random.IntN(2)])
	}
	return out.Flush()
}

// BenchmarkAgainstMawk reads a log, and has mawk count its lines per client and
// minute. B/line is all that reading allocates, so it bounds the peak.
func BenchmarkAgainstMawk(b *testing.B) {
	if _, err := exec.LookPath("mawk"); err != nil {
		b.Skip("mawk is not installed")
	}
	name := filepath.Join(b.TempDir(), "access.log")
	file, err := os.Create(name)
	must(b, err)
	must(b, generate(file, *benchLines))
	must(b, file.Close())
	p := policy(b, "")
	var ours, theirs time.Duration
	var before, after runtime.MemStats
	for b.Loop() {
		runtime.ReadMemStats(&before)
		start := time.Now()
		table, err := Read(b.Context(), []string{name}, p, Options{})
		ours += time.Since(start)
		runtime.ReadMemStats(&after)
		if must(b, err); table.Len() != *benchLines {
			b.Fatalf("read %d lines of %d", table.Len(), *benchLines)
		}
		start = time.Now()
		must(b, exec.Command("mawk", `{n[$1 substr($4, 2, 17)]++} END {print length(n)}`, name).Run())
		theirs += time.Since(start)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "read-s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "mawk-s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-mawk")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(*benchLines), "B/line")
}
