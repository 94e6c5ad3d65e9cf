// Command limitrig simulates, serves and load-tests rate-limit policies.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/report"
)

// An exit ends the program with a status and no message of its own.
type exit int

const (
	exitPassed exit = iota
	exitFailed
	exitUsage
	exitInconclusive
	// exitUnread is what a shell reports of a program whose reader has gone.
	exitUnread exit = 128 + 13
)

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

func main() { os.Exit(int(run())) }

func run() exit {
	ctx, stop := untilInterrupted()
	defer stop()
	status, err := exitPassed, newRoot().ExecuteContext(ctx)
	if err == nil || errors.As(err, &status) {
		return status
	}
	if errors.Is(err, syscall.EPIPE) {
		return exitUnread
	}
	for line := range strings.Lines(strings.TrimSpace("limitrig: " + err.Error())) {
		fmt.Fprintln(os.Stderr, report.Plain(strings.TrimRight(line, "\n")))
	}
	return exitUsage
}

// untilInterrupted returns a context that ends at the first signal to stop. A second
// Ctrl-C ends the program at once. A hang-up, which often comes twice, and a closed
// pipe never do: a run has yet to end its outage and write its files.
func untilInterrupted() (context.Context, context.CancelFunc) {
	interrupts, survived := []os.Signal{os.Interrupt, syscall.SIGTERM}, []os.Signal{syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		interrupts, survived = append(interrupts, syscall.SIGHUP), append(survived, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), survived...)
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "limitrig",
		Short: "Simulate, serve and load-test rate-limit policies",
		Long: `One policy file describes a rate limit. limitrig simulates it on a virtual clock,
serves it over HTTP, and judges a live deployment against it.

Exit status: 0 passed; 1 a violation or a failed expectation; 2 bad usage or a
file that does not load; 3 inconclusive.`,
		Example: `  limitrig list
  limitrig sim boundary-burst --report report.html
  limitrig attack cos --mint key --url http://127.0.0.1:8080/v1/things`,
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(
		newSim(),
		newTune(),
		newLint(),
		newServe(),
		newAttack(),
		newCheck(),
		newDiscover(),
		newReport(),
		newList(),
		newShow(),
		newVersion(),
	)
	addCompletions(root)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  limitrig help sim"
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(limitrig completion bash)"
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // Or a mistyped shell exits 0.
	for _, shell := range completion.Commands() {
		shell.Example = fmt.Sprintf("  %s > limitrig.%s", shell.CommandPath(), strings.Replace(shell.Name(), "powershell", "ps1", 1))
	}
	readAsWritten(root)
	return root
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  limitrig version", Args: arguments(0, 0),
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "limitrig", version()) },
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
