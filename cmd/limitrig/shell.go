package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"
)

// shell returns a function that runs the user's command, or nil if there is none.
func shell(cmd *cobra.Command, command string) func(context.Context) error {
	if command == "" {
		return nil
	}
	return func(ctx context.Context) error { return runShell(ctx, cmd, command, nil) }
}

// runShell adds to the environment, and logs what the command wrote. An interrupt
// lets it finish, or half of a start could land after its end. It writes to a file,
// since a closed terminal or pipe would kill it.
func runShell(ctx context.Context, cmd *cobra.Command, command string, environment []string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, "sh", "-c", "trap '' HUP INT; "+command)
	if runtime.GOOS == "windows" {
		process = exec.CommandContext(ctx, "cmd", "/C", command)
	}
	process.Env = append(os.Environ(), environment...)
	log, err := os.CreateTemp("", "limitrig")
	if err != nil { // The command matters more than its output.
		return process.Run()
	}
	defer os.Remove(log.Name())
	defer log.Close()
	process.Stdout, process.Stderr = log, log
	err = process.Run()
	const mostLogged = 1 << 20
	_, _ = io.Copy(cmd.ErrOrStderr(), io.NewSectionReader(log, 0, mostLogged)) // Nobody may be reading.
	return err
}
