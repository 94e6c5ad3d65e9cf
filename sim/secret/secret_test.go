package secret_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/sim/secret"
)

const key = "zq_test_9f8e7d6c5b4a39281706f5e4d3c2b1a0"

func scrubber(t testing.TB, add func(secret.Set)) func(string) string {
	s := secret.Set{}
	add(s)
	return s.Scrubber(policytest.Parse(t, "rejection: {body: {error: rate_limit_exceeded}}\nrules: {name: r, by: [], algorithm: sliding-log, limit: 1, per: 1s}"))
}

func TestEveryLongFragmentIsHidden(t *testing.T) {
	encodings := map[string]func([]byte) string{
		"base64": base64.RawStdEncoding.EncodeToString, "base64url": base64.RawURLEncoding.EncodeToString, "hex": hex.EncodeToString,
		"HEX": func(b []byte) string { return strings.ToUpper(hex.EncodeToString(b)) },
	}
	for _, whole := range []string{key, "correct horse battery staple", "a/b+c?d>e~f?g>h~i/j+k==", "пароль-очень-длинный"} {
		scrub := scrubber(t, func(s secret.Set) { s.Add(whole) })
		for from := range len(whole) {
			for to := from + 12; to <= len(whole); to++ {
				part := whole[from:to]
				echoes := []string{part, url.QueryEscape(part)}
				for _, encode := range encodings {
					echoes = append(echoes, encode([]byte(part)), encode([]byte("u"+part+"!")), encode([]byte("u:"+part)))
				}
				for _, echo := range echoes {
					if got := scrub("for (" + echo + ")."); got != "for ([redacted])." {
						t.Fatalf("%q, from %q, became %q", echo, part, got)
					}
				}
			}
		}
	}
}

func TestWhatIsHidden(t *testing.T) {
	scrub := scrubber(t, func(s secret.Set) {
		s.AddHeader("Authorization", "Bearer "+key)
		s.AddHeader("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:opensesame")))
		s.Add("hush5")
		s.Add("grüß-dich-schön")
	})
	for _, echo := range []string{key[len(key)-8:], strings.ToUpper(key[:20]), "opensesame", "aHVzaDU", "6875736835", `gr\u00fc\u00df-dich-sch\u00f6n`, "grüß-dich-schä"} {
		if got := scrub("<" + echo + ">"); got != "<[redacted]>" || !utf8.ValidString(got) {
			t.Errorf("%q became %q", echo, got)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	scrub := scrubber(t, func(s secret.Set) {
		u, _ := url.Parse("http://h/?next=https://api.example.com/home&since=2027-01-04T12:00:00Z&on=rate_limit_exceeded_or_not")
		s.AddURL(u)
		s.AddHeader("Authorization", "Bearer production-requests-key")
		s.AddHeader("X-Api-Key", key)
		s.AddBody(`{"grant_type": "password", "role": "user", "author": "Anne", "text": "Too many requests, they said.", "limit": 1000, "private": true}`)
	})
	const text = `{"error":"rate_limit_exceeded","docs":"https://api.example.com/limits","at":"2027-01-04T12:00:07Z","limit":1000,"retry":true,` +
		`"detail":"Too many requests, user Anne: wrong password in production for zq_test_****b1a0","id":"0b1f6c1e-8d1c-4c57-9d3e-2f6a7b8c9d0e"} [redacted]`
	if got := scrub(text); got != text {
		t.Error(got)
	}
}

func TestSecretsOfBodies(t *testing.T) {
	for _, body := range []string{
		"\uFEFF" + `{"user": {"newPassword": "open & shut", "pin": 4711}, "mail": ["ann@example.com"]}`,
		"// A comment.\n" + `{"password": "open & shut"}` + "\npin: 4711\nmail: ann@example.com",
		"password=open+%26+shut&pin=4711&mail=ann%40example.com\n",
		`<login pin="4711"><Password type="text">open &amp; shut</Password><mail>ann@example.com</mail></login>`,
		"--b\r\nContent-Disposition: form-data; name=\"password\"\r\nContent-Type: text/plain\r\n\r\nopen & shut\r\n--b\r\nContent-Disposition: form-data; name=\"pin\"\r\n\r\n4711\r\n" +
			"--b\r\nContent-Disposition: form-data; name=\"mail\"\r\n\r\nann@example.com\r\n--b--\r\n",
	} {
		scrub := scrubber(t, func(s secret.Set) { s.AddBody(body) })
		if got := scrub("password open & shut, pin 4711, mail ann@example.com"); got != "password [redacted], pin [redacted], mail [redacted]" {
			t.Errorf("with the body %q: %s", body, got)
		}
	}
}

func BenchmarkScrub(b *testing.B) {
	const text = `{"error":"rate_limited","message":"Too many requests. Try again in 3 seconds.","request_id":"0b1f6c1e-8d1c-4c57-9d3e-2f6a7b8c9d0e"}`
	for _, keys := range []int{1, 10_000} {
		add := func(s secret.Set) {
			for i := range uint64(keys) {
				s.Add(fmt.Sprintf("sk_live_%x%x", (i+1)*0x9E3779B97F4A7C15, (i+1)*0xC2B2AE3D27D4EB4F))
			}
		}
		b.Run(fmt.Sprint("build/", keys), func(b *testing.B) {
			for b.Loop() {
				scrubber(b, add)(text)
			}
		})
		b.Run(fmt.Sprint("scrub/", keys), func(b *testing.B) {
			scrub := scrubber(b, add)
			for scrub(text); b.Loop(); {
				scrub(text)
			}
		})
	}
}
