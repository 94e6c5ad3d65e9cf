//go:build interop

package interop

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A limiter returns the command that serves it at an address, on the listening
// socket that it inherits as descriptor 3. It may keep files in dir.
type limiter func(t *testing.T, dir, address string) *exec.Cmd

// What nginx and HAProxy count by.
const (
	nginxAddress, nginxKey     = "$binary_remote_addr", "$http_x_api_key"
	haproxyAddress, haproxyKey = "src", "req.hdr(x-api-key)"
)

// nginx has two workers. options follow the zone in limit_req.
func nginx(key, rate, options string) limiter {
	return func(t *testing.T, dir, address string) *exec.Cmd {
		config := write(t, dir, "nginx.conf", fmt.Sprintf(`daemon off; worker_processes 2; pid nginx.pid;
events { worker_connections 1024; }
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  limit_req_zone %s zone=api:1m rate=%s;
  error_log stderr crit;
  server { listen %s; location / { limit_req zone=api %s; empty_gif; } }
}`, key, rate, address, options))
		cmd := exec.Command("nginx", "-p", dir, "-c", config, "-e", "stderr")
		cmd.Env = append(os.Environ(), "NGINX=3;")
		return cmd
	}
}

func haproxy(key string, limit int, period string) limiter {
	return func(t *testing.T, dir, _ string) *exec.Cmd {
		table := map[string]string{haproxyAddress: "ip", haproxyKey: "string len 64"}[key]
		return exec.Command("haproxy", "-db", "-f", write(t, dir, "haproxy.cfg", fmt.Sprintf(`global
  maxconn 400
frontend api
  mode http
  timeout client 1m
  bind fd@3
  stick-table type %s size 10k expire 1m store http_req_rate(%s)
  http-request track-sc0 %s
  http-request deny deny_status 429 if { sc_http_req_rate(0) gt %d }
  http-request return status 200
`, table, period, key, limit)))
	}
}

// express takes members of the options of express-rate-limit, as JSON. With
// keyHeader it counts by that header, and otherwise by address.
func express(options string) limiter {
	return func(*testing.T, string, string) *exec.Cmd {
		return exec.Command("node", "limiters/express.mjs", "{"+options+"}")
	}
}

// library takes the arguments of the command in limiters/.
func library(args ...string) limiter {
	return func(*testing.T, string, string) *exec.Cmd { return exec.Command("../../bin/limiters", args...) }
}

// starting lets one limiter start at a time. Many copies of node at once would
// leave each too little of the machine to serve at the rate that it limits.
var starting sync.Mutex

// start runs the limiter until the test ends, and returns its URL. The socket is
// opened here, so no other process can take the port meanwhile.
func (l limiter) start(t *testing.T) string {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()

	cmd := l(t, t.TempDir(), listener.Addr().String())
	cmd.ExtraFiles, cmd.Stderr = []*os.File{socket}, t.Output()
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // One that has ended already has failed its test.
		_ = cmd.Wait()
	})
	must(t, syscall.SetNonblock(int(socket.Fd()), true)) // Start made it block, and nginx takes it as it comes.

	url := "http://" + listener.Addr().String() + "/things"
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	must(t, err)
	must(t, response.Body.Close())
	return url
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
