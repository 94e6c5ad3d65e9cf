package send

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// A Route says how to reach a target. The zero value speaks HTTP/1.1, verifies
// TLS by the system's authorities, and takes any proxy from the environment.
type Route struct {
	TLS   *tls.Config
	Proxy *url.URL
	// HTTP2 speaks nothing else. Without TLS the target must know it beforehand.
	HTTP2 bool
}

// LoadTLS reads PEM files, any of which may be empty: the authorities to trust in
// place of the system's, a client certificate, and its key if that is apart.
func LoadTLS(authorities, certificate, key string) (*tls.Config, error) {
	config := &tls.Config{}
	if authorities != "" {
		pem, err := os.ReadFile(authorities)
		if config.RootCAs = x509.NewCertPool(); err != nil {
			return nil, fmt.Errorf("--ca: %w; give the path of a PEM file", err)
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\uFEFF"))) {
			return nil, fmt.Errorf("--ca: %s holds no certificate; give a PEM file, which has a line BEGIN CERTIFICATE", authorities)
		}
	}
	if certificate == "" && key != "" {
		return nil, errors.New("--cert-key needs its certificate; pass --cert too")
	}
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, cmp.Or(key, certificate))
		if err != nil {
			return nil, fmt.Errorf("--cert: %w; give a PEM certificate, and its unencrypted key in the same file or with --cert-key", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// ParseProxy quotes nothing in its error, as the URL may hold a password. It
// returns nil for an empty text.
func ParseProxy(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return nil, errors.New("--proxy: this is not an http, https or socks5 URL; write one such as http://127.0.0.1:3128")
	}
	return u, nil
}

func (r *Route) proxyFor(request *http.Request) (*url.URL, error) {
	if r.Proxy != nil {
		return r.Proxy, nil
	}
	return http.ProxyFromEnvironment(request)
}

// Remote reports whether a request for u would leave this machine.
func (r *Route) Remote(u *url.URL) bool { return !loopback(u) || r.Proxy != nil && !loopback(r.Proxy) }

func loopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && addr.IsLoopback()
}
