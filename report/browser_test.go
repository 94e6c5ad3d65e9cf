package report

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPageInChromium(t *testing.T) {
	dom := loadInChromium(t, render(t, HTML, withText(hostile)))
	// Traffic, usage, two bands, rules and replicas, each in two layouts.
	if found := parsePage(t, dom).markup; found["figure"] != 6 || found["svg"] != 12 || found["x-evil"]+found["script"] != 0 {
		t.Errorf("want 6 figures, 12 plots and no injected element, got %v", found)
	}
	wantOnlyText(t, dom)
}

// loadInChromium returns the document that Chromium builds from source.
func loadInChromium(t *testing.T, source string) string {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI must have Chromium: %v", err)
		}
		t.Skip("chromium is not on PATH")
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium's sandbox refuses to run as root.
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	command := exec.CommandContext(ctx, chromium, append(args, address.String())...)
	var log strings.Builder
	command.Stderr, command.WaitDelay = &log, 10*time.Second
	dom, err := command.Output()
	if err != nil {
		t.Fatalf("%v:\n%s", err, &log)
	}
	return string(dom)
}
