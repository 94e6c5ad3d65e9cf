package replay

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	common = `192.0.2.1 - - [14/Mar/2026:13:00:01 +0100] "GET /a?t=SECRET HTTP/1.1" 200 5`
	alb    = `h2 2026-03-14T12:00:09.000000Z app/lb/1 192.0.2.1:4000 10.0.0.1:80 0.0 8.0 0.0 200 200 1 2 "GET https://u:SECRET@x.example:443/a?t=SECRET HTTP/2.0" ` +
		`"a \"b\" c" - - arn "Root=1" "x.example" "-" 0 2026-03-14T12:00:01.000000Z "forward" "-" "-"`
	haproxy = `192.0.2.1:4000 [14/Mar/2026:12:00:01.000] www app/a 0/0/1/8/9 200 49 - - ---- 1/1/0/0/0 0/0 {curl|SECRET} {5} "GET /a?t=SECRET HTTP/1.1"`
	envoy   = `[2026-03-14T12:00:01.000Z] "GET /a?t=SECRET HTTP/2" 200 - 0 5 9 8 "192.0.2.1,10.0.0.1" "curl" "7f" "x.example" "10.0.0.2:80"`
	istio   = `[2026-03-14T12:00:01.000Z] "GET /a HTTP/1.1" 503 UF,URX via_upstream - "-" 0 5 9 - "-" "curl" "7f" "x.example" "10.0.0.2:80" ` +
		`outbound|80||x.example 10.0.0.3:5000 10.0.0.4:80 192.0.2.1:4000 - default`
	har = `{"log": {"version": "1.2", "pages": [{"title": "entries"}], "entries": [
		{"startedDateTime": "2026-03-14T12:00:01.000Z", "time": 5, "request": {"method": "GET", "url": "https://x.example/a?t=SECRET", "headers": [{"name": "x-key", "value": "SECRET"}]}},
		{"startedDateTime": "2026-03-14T12:00:02.000Z", "request": {"method": "GET", "url": "data:image/png;base64,AA"}}]}}`
)

func caddyLine(logger string) string {
	return `{"ts":1773489601,"logger":"http.log.` + logger + `","request":{"remote_ip":"192.0.2.1","method":"GET","uri":"/a"}}`
}

// samples each hold the same request.
var samples = map[string]string{
	"common":         common,
	"combined":       common + ` "-" "a \"b\"" 0.003 up=1`,
	"cut off":        common[:len(common)-20],
	"virtual host":   "x.example:443 " + common,
	"syslog":         "Mar 14 12:00:01 web nginx: " + common,
	"user":           strings.Replace(common, "- -", "- two words", 1),
	"proxied":        strings.Replace(common, " - -", ", 10.0.0.1 - -", 1),
	"ALB":            alb,
	"nginx":          `{"time_local":"14/Mar/2026:12:00:01 +0000","host":"x.example","remote_addr":"192.0.2.1","request":"GET /a?t=SECRET HTTP/1.1","request_time":"0.1"}`,
	"Caddy":          `{"ts":1773489601.0,"request":{"remote_ip":"10.0.0.1","client_ip":"192.0.2.1","method":"GET","host":"x.example","uri":"/a?t=SECRET"}}`,
	"Envoy":          `{"start_time":"2026-03-14T12:00:01.000Z","method":"GET","path":"/a","x_forwarded_for":null,"downstream_remote_address":"192.0.2.1:4000"}`,
	"Traefik":        `{"ClientAddr":"10.0.0.1:1","ClientHost":"192.0.2.1","RequestMethod":"GET","RequestPath":"/a","StartUTC":"2026-03-14T12:00:01Z","time":"2026-03-14T12:00:09Z"}`,
	"cut JSON":       `{"ts":1773489601,"request":{"remote_ip":"192.0.2.1","method":"GET","uri":"/a","client_ip":"192.0.`,
	"array":          "[\n{\"time\": 1773489601000,\n\"ip\": \"::ffff:192.0.2.1\", \"method\": \"get\", \"url\": \"/%61\"}\n]",
	"CloudFront":     "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs-method cs(Host) cs-uri-stem cs-uri-query\n2026-03-14\t12:00:01\tLHR\t192.0.2.1\tGET\tx.example\t/a\tt=SECRET",
	"TSV":            "host\tlogname\ttime\tmethod\turl\n192.0.2.1\t-\t1773489601\tGET\t/a",
	"parsed":         "host,ident,user,time,request\n192.0.2.1,-,bob,[14/Mar/2026:12:00:01 +0000],GET /a HTTP/1.1",
	"cut ALB":        strings.Replace(alb[:strings.LastIndex(alb, ":01.")], ":09.", ":01.", 1),
	"indented":       "{\n  \"ts\": 1773489601,\n  \"ip\": \"192.0.2.1\",\n  \"request\": \" GET /a \"\n}\n",
	"cut at a quote": `{"ts":1773489601,"request":"GET /a","ip":"192.0.2.1"`,
	"CSV":            "note,Timestamp,Host,Client IP,Method,Path\n\"two\nlines, \"\"quoted\"\"\",2026-03-14 12:00:01,x.example,192.0.2.1,get,/a;jsessionid=SECRET",
	"total":          "ip,time,request\n192.0.2.1,1773489601,GET /a\nTotal,1773489601,",
	"coloured":       "\x00\x00\x1b[01;31m\x1b[K" + strings.Replace(common, " ", "\x1b[m\x1b[K ", 1),
	"escaped":        strings.Replace(common, "/a", `/\x61`, 1),
	"socket":         strings.Replace(common, "192.0.2.1", "-", 1) + ` "-" "curl" "192.0.2.1"`,
	"escaped JSON":   `{"ts":1773489601,"ip":"192.0.2.1","request":"GET /\x61"}`,
	"host after":     strings.Replace(common, "] ", `] "x.example" `, 1),
	"host between":   strings.Replace(common, " ", " x.example ", 1),
	"null":           "time,ip,api_key,request\n1773489601,192.0.2.1,NULL,GET /a",
	"exported":       "@timestamp,@message\n2026-03-14 12:00:09,\"" + strings.ReplaceAll(common, `"`, `""`) + `"`,
	"Classic ELB":    strings.Replace(alb[len("h2 "):strings.Index(alb, " arn")], ":09.", ":01.", 1),
	"S3":             `owner bucket [14/Mar/2026:12:00:01 +0000] 192.0.2.1 - 3E57 REST.GET.OBJECT a "GET /a HTTP/1.1" 200 - 113 - 7 - "-" "curl"`,
	"HAProxy":        haproxy,
	"Envoy text":     envoy,
	"Istio":          istio,
	"Caddy errors":   caddyLine("error") + "\n" + caddyLine("access.log0"),
	"spreadsheet":    "Traffic, March;;;;\n;;;;\nDate;Time;IP;METHOD;URL\n14.03.2026;12:00:01,0;192.0.2.1;GET;/a\n;;;;",
}

func TestEveryFormatHoweverSaved(t *testing.T) {
	for name, log := range samples {
		t.Run(name, func(t *testing.T) {
			windows := "\ufeff\r\n" + strings.ReplaceAll(log, "\n", "\r\n") + "\r\n\r\n"
			wide := "\xff\xfe" + strings.Join(strings.Split(log, ""), "\x00") + "\x00"
			for _, saved := range []string{log, windows, wide, zip(windows)} {
				table := read(t, saved, "", Options{})
				equal(t, show(table), "1s [ip:192.0.2.1] GET /a")
				equal(t, table.Files[0].Unreadable, 0)
			}
		})
	}
}

func TestLinesAsCollectorsKeepThem(t *testing.T) {
	inJSON := func(key string) func(string) string {
		return func(line string) string {
			text, err := json.Marshal(map[string]string{key: line + "\n", "time": "2026-03-14T12:00:09Z"})
			must(t, err)
			return string(text)
		}
	}
	collectors := []func(string) string{inJSON("log"), inJSON("MESSAGE")}
	for _, prefix := range []string{
		"  ", "web-1  | ", "\x1b[36mweb_1  |\x1b[0m ", "[pod/web-1/nginx] ", "web-7d9 nginx ", "2026-03-14T12:00:09.123456789Z stdout F ",
		"Mar 14 12:00:09 10.0.0.9 web[12]: ", "<190>1 2026-03-14T12:00:09Z host web 12 - - ", "access.log.1:", "logs/a.gz:12:", "12:",
	} {
		collectors = append(collectors, func(line string) string { return prefix + line })
	}
	for _, name := range []string{"common", "user", "proxied", "nginx", "Caddy", "HAProxy", "Envoy text", "Istio"} {
		for _, collect := range collectors {
			line := collect(samples[name])
			table, err := try(t, collect(`{"msg":"starting"}`)+"\n"+line+"\n"+line, "", Options{})
			if err != nil || show(table) != "1s [ip:192.0.2.1] GET /a\n1s [ip:192.0.2.1] GET /a" {
				t.Errorf("%q gave %v, %v", line, table, err)
			}
		}
	}
}

func TestAPrefixIsNoClient(t *testing.T) {
	for _, prefix := range []string{"[pod/web-1/app]", "web-1  |", "2026-03-14T12:00:09Z", "Mar 14 12:00:09 web app:", "web-7d9 app"} {
		if table, err := try(t, prefix+` [14/Mar/2026 12:00:01] "GET /a HTTP/1.1" 200 5`, "", Options{}); err == nil || !strings.Contains(err.Error(), "no client") {
			t.Errorf("%s gave %v, %v", prefix, table, err)
		}
	}
}

// FuzzLines is FuzzRead without the files and goroutines, and so tries far more.
func FuzzLines(f *testing.F) {
	for _, log := range samples {
		f.Add(log)
	}
	p := policy(f, "identify: {key: {query: t}, ip: {header: X-Forwarded-For}}")
	fields, err := fieldsFor(p, nil)
	must(f, err)
	j := &job{policy: p, fields: fields}
	f.Fuzz(func(t *testing.T, log string) {
		format, err := j.detect(log)
		if err != nil {
			return
		}
		b := &block{job: j}
		if b.use(format); b.parse(log, format.skip) == nil && len(b.requests)+b.unreadable+b.skipped > b.lines {
			t.Errorf("%d requests, %d unreadable and %d skipped in %d lines", len(b.requests), b.unreadable, b.skipped, b.lines)
		}
	})
}

func TestTheClientAmongOtherWords(t *testing.T) {
	for head, want := range map[string]string{
		"web.example - -": "web.example", "web.example ident bob": "web.example", "x.example:80 web.example - bob": "web.example",
		"Mar 14 12:00:09 10.0.0.9 web: web.example - -": "web.example", "<190>1 now host web 12 - - web.example - -": "web.example",
		"2001:db8:: - bob": "2001:db8::", "a.log:2001:db8::1 - -": "2001:db8::1", "a.log:web.example - -": "web.example", "user:17 - -": "user:17",
		"192.0.2.1 - 203.0.113.1 - -": "192.0.2.1", "10.0.0.9:443 192.0.2.1 - -": "192.0.2.1", "pod web 192.0.2.1 ident bob": "192.0.2.1",
	} {
		equal(t, read(t, strings.Replace(common, "192.0.2.1 - -", head, 1), "", Options{}).Clients, []string{want})
	}
}
