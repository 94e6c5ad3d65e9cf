package report

import (
	"bytes"
	"context"
	"fmt"
	"html"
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

// measure lists what a reader would find cut off or written over, in each frame.
const measure = `<pre></pre><script>onload = () => {
  const faults = [];
  let labels = 0;
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, fault = what => faults.push(frame.title + " at " + frame.width + ": " + what);
    for (const box of [page.documentElement, ...page.querySelectorAll(".scroll")])
      if (box.scrollWidth > box.clientWidth + 1) fault("too wide: " + box.innerText.slice(0, 40));
    for (const plot of page.querySelectorAll("svg")) {
      const room = plot.getBoundingClientRect();
      const texts = [...plot.querySelectorAll("text")].map(t => [t.textContent, t.getBoundingClientRect()]);
      if (room.width) texts.forEach(([text, a], i) => {
        labels++;
        if (a.left < room.left - 1 || a.right > room.right + 1 || a.top < room.top - 2 || a.bottom > room.bottom + 2) fault("cut off: " + text);
        for (const [other, b] of texts.slice(i + 1))
          if (a.left < b.right && b.left < a.right && a.top < b.bottom - 3 && b.top < a.bottom - 3) fault(text + " covers " + other);
      });
    }
    frame.remove();
  }
  document.querySelector("pre").textContent = faults.join("\n") || (labels ? "all fits" : "no label was drawn");
}</script>`

func TestSavedResultsFitWideAndNarrowScreens(t *testing.T) {
	var frames strings.Builder
	for name, saved := range savedResults(t) {
		r, err := Read(bytes.NewReader(saved))
		if err != nil {
			t.Fatal(err)
		}
		page := html.EscapeString(render(t, HTML, r))
		for _, width := range []int{380, 1280} {
			fmt.Fprintf(&frames, `<iframe title="%s" width="%d" height="800" srcdoc="%s"></iframe>`, name, width, page)
		}
	}
	_, found, _ := strings.Cut(loadInChromium(t, `<meta charset="utf-8">`+frames.String()+measure), "<pre>")
	if found, _, _ = strings.Cut(found, "</pre>"); found != "all fits" {
		t.Error(found)
	}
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
