package replay

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/scenarios/replay/replaytest"
)

var noon = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func policy(t testing.TB, more string) *policies.Policy {
	if !strings.Contains(more, "rules: [") {
		more += "\nrules: [{name: all, by: [ip], algorithm: fixed-window, limit: 10, per: 1m}]"
	}
	return policytest.Parse(t, more)
}

func try(t *testing.T, log, more string, options Options) (*Table, error) {
	options.Stdin = strings.NewReader(log)
	return Read(t.Context(), []string{"-"}, policy(t, more), options)
}

func read(t *testing.T, log, more string, options Options) *Table {
	t.Helper()
	table, err := try(t, log, more, options)
	must(t, err)
	return table
}

// show gives each row as its time after noon, attributes, method and path.
func show(table *Table) string {
	var lines []string
	for row := range table.All() {
		route := table.Routes[row.Route]
		attributes := strings.TrimPrefix(fmt.Sprint(table.Attributes(row.Caller)), "map")
		lines = append(lines, strings.TrimSpace(fmt.Sprint(time.UnixMicro(row.Time).Sub(noon), " ", attributes, " ", route.Method, " ", route.Path)))
	}
	return strings.Join(lines, "\n")
}

func zip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	w.Close()
	return packed.String()
}

func columns(pairs ...string) Options {
	options := Options{Columns: map[string]string{}}
	for pair := range slices.Chunk(pairs, 2) {
		options.Columns[pair[0]] = pair[1]
	}
	return options
}

func TestTimes(t *testing.T) {
	for _, text := range []string{
		"1773489600", "1773489600000", "1773489600000000", "1773489600000000000", "20260314120000", "20260314T120000Z",
		"2026-03-14T07:00:00-05:00", "2026-03-14 17:30:00 +0530", "2026-03-14 13:00:00+01", "2026/3/14 12:00", "2026-03-14 13:00:00 +0100 CET",
		"3/14/26 12:00:00 PM", "14/03/2026 12:00:00", "14-MAR-2026 12:00:00", "Sat, 14 Mar 2026 12:00:00 GMT",
		"March 14th, 2026 at 1:00 pm +01:00", "Sat Mar 14 12:00:00 UTC 2026", "2026-03-14 12:00:00 AM -1200",
	} {
		if at, ok := new(clock).read(text); !ok || at.time != noon.UnixMicro() {
			t.Errorf("%s: got %v, %v", text, time.UnixMicro(at.time).UTC(), ok)
		}
	}
	for _, text := range []string{"12:00:00", "2026-03-14", "46095.5", "1.77E+09", "2026-02-30 12:00", "2026-03-14 25:00", "2026-03-14 12:00:0", "2026-03-14 12:00 CST"} {
		if _, ok := new(clock).read(text); ok {
			t.Errorf("%s was accepted", text)
		}
	}
	zoned := Options{Zone: time.FixedZone("CET", 3600)}
	equal(t, show(read(t, "time,ip\n2026-03-14 13:00:00.25,a\n2026-03-14 13:00:01 CET,b\n2026-03-14T12:00:02Z,c", "", zoned)), "250ms [ip:a]\n1s [ip:b]\n2s [ip:c]")
	equal(t, show(read(t, samples["CloudFront"], "", zoned)), "1s [ip:192.0.2.1] GET /a")
}

func TestALateLineSettlesTheOrderOfDates(t *testing.T) {
	log := "time,ip\n" + strings.Repeat("03/12/2026 12:00,a\n", 50_000)
	equal(t, read(t, log+"03/14/2026 12:00,a", "", Options{}).Row(49_999).Time, noon.AddDate(0, 0, -2).UnixMicro())
	equal(t, read(t, log+"14/03/2026 12:00,a", "", Options{}).Row(1).Time, noon.AddDate(0, 9, -11).UnixMicro())
	equal(t, read(t, log, "", Options{Dates: MonthFirst}).Row(0).Time, noon.AddDate(0, 0, -2).UnixMicro())
}

func TestClients(t *testing.T) {
	for text, want := range map[string]string{
		"[2001:DB8:0::1]:443": "2001:db8::1", "[2001:db8::1]": "2001:db8::1", "2001:db8::1:443": "2001:db8::1:443", "2001:db8::1:50000": "2001:db8::1",
		"web.example:80": "web.example", "user:17": "user:17", "::1": "::1",
	} {
		equal(t, plainClient(text, false), want)
	}
	equal(t, read(t, strings.Replace(alb, "192.0.2.1", "2001:db8::1", 1), "", Options{}).Clients, []string{"2001:db8::1"})
	log := common + ` "-" "-" "203.0.113.1, 203.0.113.2"` + "\n" + common + ` "-" "-" 0.003`
	equal(t, read(t, log, "identify: {ip: {header: X-Forwarded-For, hop: last}}", Options{}).Clients, []string{"203.0.113.2", "192.0.2.1"})
}

func TestAttributesAndSecrets(t *testing.T) {
	const costly = "attributes: {size: {header: X-Size}}\nrules: [{name: r, by: [ip], algorithm: fixed-window, limit: 9, per: 1m, cost: size}]"
	for _, c := range []struct {
		log, policy string
		options     Options
		want        string
	}{
		{common, "", columns("key", "?t"), "1s [ip:192.0.2.1 key:<key 1>] GET /a"},
		{common, "", columns("client", "?t"), "1s [ip:<client 1>] GET /a"},
		{common + ` "-" "-" acme k="SECRET"`, "", columns("organisation", "10", "key", "k"), "1s [ip:192.0.2.1 key:<key 1> organisation:acme] GET /a"},
		{samples["CloudFront"], "identify: {key: {query: t}}", Options{}, "1s [ip:192.0.2.1 key:<key 1>] GET /a"},
		{haproxy, "", columns("key", "capture2"), "1s [ip:192.0.2.1 key:<key 1>] GET /a"},
		{"1773489601,a\n1773489602,b", "", columns("time", "1", "client", "2"), "1s [ip:a]\n2s [ip:b]"},
		{"time;ip;cost\n1773489601;a;1.200\n1773489602;a;0.5", costly, Options{}, "1s [ip:a size:1.200]\n2s [ip:a size:0.5]"},
		{har, "identify: {key: {header: X-Key}}", Options{}, "1s [ip:browser key:<key 1>] GET /a"},
		{`{"ts":1773489601,"ip":"a","http_cookie":"x=1; s=SECRET"}`, "identify: {key: {cookie: s}}", Options{}, "1s [ip:a key:<key 1>]"},
		{`{"ts":1773489601,"ip":"a","request":{"headers":{"X-Size":["3"]}}}`, costly, Options{}, "1s [ip:a size:3]"},
		{"when,who,n\n1773489601,a,7", costly, columns("time", "When", "ip", "who", "cost", "n"), "1s [ip:a size:7]"},
		{"time,api_key,path\n1773489601,Bearer SECRET123,/k/SECRET123\n1773489601,SECRET123,/", "", Options{}, "1s [key:<key 1>]  /k/{key}\n1s [key:<key 1>]  /"},
		{"time,key\n1773489601,vip", "identify: {key: {header: K}}\noverrides: [{for: {key: vip}, rules: {all: {limit: 99}}}]", Options{}, "1s [key:vip]"},
	} {
		table := read(t, c.log, c.policy, c.options)
		equal(t, show(table), c.want)
		if all := fmt.Sprint(*table); strings.Contains(all, "SECRET") {
			t.Errorf("the table holds a secret: %s", all)
		}
	}
	if _, err := try(t, "time;ip;cost\n1773489601;a;1.200", costly, Options{}); err == nil || !strings.Contains(err.Error(), "line 2: the point") {
		t.Errorf("an ambiguous cost gave %v", err)
	}
	equal(t, read(t, "time,key\n1773489601,k", costly, Options{}).Lacks(policy(t, costly), policy(t, costly).Rules[0]), []string{"ip", "size"})
}

func TestUnreadableLinesAreCountedAndMasked(t *testing.T) {
	many := strings.Repeat(common+"\n", 20_000)
	file := read(t, many+strings.Repeat("token=SECRET1\n", 7)+"# note\n\n"+many+common[:41], "", Options{}).Files[0]
	equal(t, []int{file.Requests, file.Unreadable, file.Skipped, len(file.Problems)}, []int{40_000, 8, 1, shownProblems})
	equal(t, file.Problems[1].Line, 20_002)
	equal(t, file.Problems[1].Shape, "xxxxx=xxxxxx9")
}

func TestQuotedLineBreaksAndCutOffQuotes(t *testing.T) {
	log := "time,ip,note\n" + strings.Repeat("1773489601,a,\"x\ny\nz\"\n1773489601,b,\"cut\n1773489601,c,\n", 30_000)
	file := read(t, log, "", Options{}).Files[0]
	equal(t, []int{file.Requests, file.Unreadable}, []int{90_000, 0})
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		log     string
		options Options
		want    string
	}{
		{"\n", Options{}, "no requests"},
		{"SECRET words", Options{}, "no known format"},
		{"PK\x03\x04\x00\n{\x01", Options{}, "not text"},
		{common + "\r" + common, Options{}, "carriage return"},
		{"1773489601,SECRET", Options{}, "--column time=1"},
		{"time,who\n1773489601,a", Options{}, `--column client=COLUMN, and use one of: time, who`},
		{"time,ip\nSECRET,a\nSECRET,b\n1773489601,c", Options{}, "2 of 3 lines cannot be read as CSV, such as line 2"},
		{"time,ip\n03/04/2026 10:00,a", Options{}, `line 2: the date "03/04/2026" may have`},
		{"time,ip\n13/04/2026 10:00,a\n04/13/2026 10:00,a", Options{}, "line 2 has the day first"},
		{common + "\n" + strings.Repeat("x", 3*MaxLine), Options{}, "line 2: the line is longer"},
		{strings.Repeat("\x00", 257) + "ustar\x00" + common, Options{}, "tar archive"},
		{common + strings.Repeat("\n", maxIdle+blockSize), Options{}, "only 1 of its first"},
		{zip(common)[:50], Options{}, "cannot be read to its end"},
		{har[:len(har)-30], Options{}, "cut off after 1 entries"},
		{samples["CloudFront"] + "\n#Fields: date c-ip", Options{}, "line 4: the columns change"},
		{common, columns("organization", "x"), `did you mean "organisation"`},
		{common, columns("cost", "bytes"), "no rule takes its cost"},
		{samples["TSV"], columns("key", "lognam"), `did you mean "logname"`},
		{samples["Caddy"], columns("key", "nothing"), "no line has a value"},
		{common, Options{Dates: "us"}, "day-first"},
	} {
		if _, err := try(t, c.log, "", c.options); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestSeveralFilesAreMergedStably(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var names []string
	var want []Row
	for i, size := range []int{30_000, 0, 1, 9_000} {
		log := []byte("time,ip\n")
		for range size {
			at := noon.Unix() + random.Int64N(500)
			log = fmt.Appendf(log, "%d,client-%d\n", at, len(want))
			want = append(want, Row{Time: at * second, Caller: int32(len(want))})
		}
		names = append(names, filepath.Join(t.TempDir(), fmt.Sprint(i)))
		must(t, os.WriteFile(names[i], log, 0o600))
	}
	if _, err := Read(t.Context(), append(names, names[0]), policy(t, ""), Options{}); err == nil || !strings.Contains(err.Error(), "given twice") {
		t.Errorf("a repeated log gave %v", err)
	}
	table, err := Read(t.Context(), names, policy(t, ""), Options{})
	must(t, err)
	slices.SortStableFunc(want, func(a, b Row) int { return cmp.Compare(a.Time, b.Time) })
	if !slices.Equal(slices.Collect(table.All()), want) {
		t.Error("the rows are not in stable time order")
	}
}

func TestSpread(t *testing.T) {
	var log strings.Builder
	must(t, replaytest.Generate(&log, 10_000))
	spread := func(seed uint64) []Row {
		return slices.Collect(read(t, log.String(), "", Options{Spread: true, Seed: seed}).All())
	}
	exact, rows := read(t, log.String(), "", Options{}), spread(1)
	var quarters [4]int
	for i, row := range rows {
		quarters[row.Time%second*4/second]++
		if row.Time -= row.Time % second; row != exact.Row(i) {
			t.Fatalf("row %d left its second or its place", i)
		}
	}
	if slices.Min(quarters[:]) < 2350 || !slices.Equal(rows, spread(1)) || slices.Equal(rows, spread(2)) {
		t.Errorf("the spread is uneven or does not follow its seed: %v", quarters)
	}
	equal(t, show(read(t, "time,ip\n1773489601,a\n1773489601.5,a", "", Options{Spread: true})), "1s [ip:a]\n1.5s [ip:a]")
}

func TestCancellingWhileInputStalls(t *testing.T) {
	stalled, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, common)
		cancel()
	}()
	if _, err := Read(ctx, []string{"-"}, policy(t, ""), Options{Stdin: stalled}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, log := range samples {
		f.Add(log)
	}
	f.Add(har)
	p := policy(f, "identify: {key: {query: t}, ip: {header: X-Forwarded-For}}")
	f.Fuzz(func(t *testing.T, log string) {
		table, err := Read(t.Context(), []string{"-"}, p, Options{Stdin: strings.NewReader(log)})
		if err != nil {
			return
		}
		equal(t, table.Files[0].Requests, table.Len())
		last := int64(1)
		for row := range table.All() {
			if row.Time < last || strings.Contains(table.Routes[row.Route].Path, "?") || table.Callers[row.Caller] == (Caller{None, None}) {
				t.Fatalf("bad row %+v in %s", row, show(table))
			}
			last = row.Time
		}
	})
}

func FuzzClock(f *testing.F) {
	f.Add("2026-03-14T07:00:00.123456-05:00")
	f.Fuzz(func(t *testing.T, text string) {
		at, ok := new(clock).read(text)
		if want, err := time.Parse(time.RFC3339, text); err == nil && want.Year() > 1970 && want.Year() < 2300 && (!ok || at.time != want.UnixMicro()) {
			t.Errorf("got %d, %v; want %d", at.time, ok, want.UnixMicro())
		}
	})
}
