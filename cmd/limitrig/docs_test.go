package main

import (
	"bufio"
	"bytes"
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/reference/server"
)

const repository = "../.."

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

func TestEveryHelpHasAnExampleThatWorks(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(cmd.Example, cmd.CommandPath()) {
				t.Errorf("there is no example of it: %q", cmd.Example)
			}
			tryScript(t, cmd.Example)
		})
	}
}

var shellBlock = regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell|console)\n(.*?)^ *```")

func TestCommandsInTheManual(t *testing.T) {
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	for _, page := range append(pages, repository+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			must(t, err)
			var script strings.Builder
			for _, block := range shellBlock.FindAllSubmatch(text, -1) {
				script.Write(block[1])
			}
			if tryScript(t, script.String()) == 0 && filepath.Base(page) == "README.md" {
				t.Error("no command was found")
			}
		})
	}
}

func TestThePlotInTheManualIsTrue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plot.svg")
	must(t, exec.Command("limitrig", "sim", "boundary-burst", "--svg", path).Run())
	drawn, err := os.ReadFile(path)
	must(t, err)
	if shown, _ := os.ReadFile(repository + "/docs/boundary-burst.svg"); !bytes.Equal(shown, drawn) {
		t.Error("it is out of date; run: go run ./cmd/limitrig sim boundary-burst --svg docs/boundary-burst.svg")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	// invocation finds limitrig where a command can begin, with its words and any
	// file that takes its output.
	invocation = regexp.MustCompile(`(?m)(?:^|[|;(]|&&)[ \t]*(?:\$ |\w+=\S* )*(?:\S*/)?limitrig((?: +(?:` + shellWord + `))*)(?: *> *([\w.-]+))?`)
	word       = regexp.MustCompile(shellWord)
	quoted     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	variable   = regexp.MustCompile(`\$\{(\w+)\}`)
	webHost    = regexp.MustCompile(`https?://[^/ ]*`)
	redisURL   = regexp.MustCompile(`rediss?://\S*`)
	noFile     = regexp.MustCompile(`no such file|there is no \w+ file|nor a file|standard input|^limitrig: -:`)
)

const shellWord = `(?:'[^']*'|"[^"]*"|\$\([^)]*\)|\d>\S+|[^\s'"|&;<>()#])+`

// tryScript tries each limitrig command of a shell script in one empty folder, and
// returns how many there were. No shell is run.
func tryScript(t *testing.T, script string) int {
	folder := t.TempDir()
	found := invocation.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1)
	for _, match := range found {
		e := example{T: t, line: "limitrig" + match[1], folder: folder}
		for _, w := range word.FindAllString(match[1], -1) {
			// Only the reader's shell knows a variable, and only the reader's machine a full path.
			e.personal = e.personal || strings.Contains(w, "$") && !strings.Contains(w, "'") || strings.Contains(w, "../") || strings.IndexAny(w, "/~") == 0
			if !strings.HasPrefix(w, "2>") {
				e.args = append(e.args, quoted.ReplaceAllStringFunc(w, func(q string) string { return q[1 : len(q)-1] }))
			}
		}
		if output := e.try(); match[2] != "" && output != nil {
			must(t, os.WriteFile(filepath.Join(folder, match[2]), output, 0o600))
		}
	}
	return len(found)
}

// An example is one command that the manual shows.
type example struct {
	*testing.T
	line, folder string
	args         []string
	// personal says that it can be parsed, and not run.
	personal bool
}

// try returns the standard output, if the command could be run.
func (e example) try() []byte {
	cmd, rest, err := newRoot().Find(e.args)
	if cmd.InitDefaultHelpFlag(); err == nil {
		cmd.InitDefaultVersionFlag()
		err = cmd.ParseFlags(rest)
	}
	if err == nil && !cmd.Flags().Changed("help") {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	switch {
	case err != nil && (!e.personal || !strings.Contains(err.Error(), "$")):
		e.Errorf("%s: %v", e.line, err)
		return nil
	case e.personal:
		e.Logf("parsed only: %s", e.line)
		return nil
	}
	for i, arg := range e.args {
		e.args[i] = redisURL.ReplaceAllString(arg, "miniredis")
	}
	if cmd.Flags().Lookup("listen") != nil {
		e.args = append(e.args, "--listen", "127.0.0.1:0")
	}
	if cmd.Flags().Lookup("dry-run") != nil {
		e.aim(cmd)
	}
	if output := e.run(cmd.Name() == "serve"); !slices.Contains(e.args, "--dry-run") {
		return output
	}
	return nil // A plan is not what the next command expects.
}

// harmless are the flags of probes that send to --url alone, and run no command.
var harmless = []string{"--url", "--set", "--mint", "--exclusive", "--quick", "--record", "--report", "--junit", "--markdown", "--json", "-H"}

// aim turns a command that sends into quick probes of a server of our own, or else
// into a dry run.
func (e *example) aim(cmd *cobra.Command) {
	set, _ := cmd.Flags().GetStringArray("set")
	urls, _ := cmd.Flags().GetStringArray("url")
	policy, err := settings(set).load(cmd.Flags().Arg(0))
	if err != nil || cmd.Name() != "attack" ||
		slices.ContainsFunc(e.args, func(arg string) bool { return strings.HasPrefix(arg, "-") && !slices.Contains(harmless, arg) }) ||
		slices.ContainsFunc(urls, func(url string) bool {
			return !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://")
		}) {
		e.args = append(e.args, "--dry-run")
		return
	}
	handler := server.New(server.Config{Policy: policy}).Handler(0)
	ours := map[string]string{}
	for i, arg := range e.args {
		e.args[i] = webHost.ReplaceAllStringFunc(arg, func(host string) string {
			if ours[host] == "" {
				target := httptest.NewServer(handler)
				e.Cleanup(target.Close)
				ours[host] = target.URL
			}
			return ours[host]
		})
	}
	e.args = append(e.args, "--quick", "--max-duration", "5s")
}

// run accepts any verdict, and no error but the lack of a file that the reader
// would bring.
func (e example) run(untilListening bool) []byte {
	ctx, cancel := context.WithTimeout(e.Context(), time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, "limitrig", e.args...)
	var complaint, output bytes.Buffer
	process.Dir, process.Stderr, process.Env = e.folder, &complaint, []string{"PATH=" + os.Getenv("PATH")}
	for _, name := range variable.FindAllStringSubmatch(e.line, -1) {
		process.Env = append(process.Env, name[1]+"=example")
	}
	pipe, err := process.StdoutPipe()
	must(e.T, err)
	must(e.T, process.Start())
	for lines := bufio.NewReader(pipe); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		if output.Write(line); untilListening && bytes.HasPrefix(line, []byte("http")) {
			_ = process.Process.Signal(os.Interrupt) // It may have had one already.
		}
	}
	_ = process.Wait() // The status tells.
	switch status := exit(process.ProcessState.ExitCode()); {
	case status == exitPassed || status == exitFailed || status == exitInconclusive || untilListening && output.Len() > 0:
		return output.Bytes()
	case noFile.Match(complaint.Bytes()) && slices.ContainsFunc(e.args, func(arg string) bool {
		return (arg == "-" || filepath.Ext(arg) != "") && strings.Contains(complaint.String(), arg)
	}):
		e.Logf("needs the reader's own file: %s", e.line)
	default:
		e.Errorf("%s: %v\n%s", e.line, status, &complaint)
	}
	return nil
}
