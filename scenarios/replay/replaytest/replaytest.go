// Package replaytest makes logs for tests and benchmarks.
package replaytest

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// Generate writes a combined log of 200 requests a second from up to 100,000
// clients to 20,000 paths, a few of each being much the busiest. One line in ten
// is up to 5 s late, as when a server logs a slow request on its completion.
func Generate(w io.Writer, lines int) error {
	random := rand.New(rand.NewPCG(1, 2))
	clients, paths := rand.NewZipf(random, 1.1, 20, 99_999), rand.NewZipf(random, 1.1, 5, 19_999)
	methods := []string{"GET", "GET", "GET", "POST"}
	queries := []string{"", "", "?page=2&sort=name"}
	agents := []string{"curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36"}
	noon := time.Date(2026, time.March, 14, 12, 0, 0, 0, time.UTC)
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
