package main

import (
	"fmt"
	"io"
	"runtime/debug"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/server/fault"
)

const mostReplicas = 256

type serveFlags struct {
	settings
	listen, redis, identities, fault string
	replicas                         int
}

func newServe() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve POLICY",
		Short: "Serve a policy over HTTP, as a correct deployment would",
		Long: `Serve a policy over HTTP, in front of a backend that answers 200 on any path.
Without --identities, any key is valid and its own organisation, except keys that
begin "invalid". The URL of each replica is printed once it is listening.`,
		Example: `  limitrig serve cos --set organisation.limit=10 --set organisation.per=3s
  limitrig serve causeloop-redis --replicas 3 --redis miniredis
  limitrig serve cos --fault one-too-many`,
		Args: arguments(0, 1), ValidArgsFunction: builtins(policies.Library), RunE: f.run,
	}
	f.addFlag(cmd)
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` of the first replica; port 0 takes free ones")
	cmd.Flags().IntVar(&f.replicas, "replicas", 1, "how many replicas, on ports counting up from --listen")
	cmd.Flags().StringVar(&f.redis, "redis", "", "keep the counters in miniredis, or at this redis:// `URL`")
	cmd.Flags().StringVar(&f.identities, "identities", "", "take only the keys in this `FILE` as valid")
	cmd.Flags().StringVar(&f.fault, "fault", "", "plant the fault with this `NAME`; list names them")
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.fault == "list" {
		return listFaults(cmd.OutOrStdout())
	}
	if err := arguments(1, 1)(cmd, args); err != nil {
		return err
	}
	config := server.Config{Replicas: f.replicas, Log: server.NewLog(cmd.ErrOrStderr())}
	if err := within("replicas", f.replicas, mostReplicas); err != nil {
		return err
	}
	if config.Policy, err = f.load(args[0]); err != nil {
		return err
	}
	if config.Identities, err = loadIdentities(f.identities, config.Policy); err != nil {
		return err
	}
	if f.fault != "" {
		if err := fault.Plant(f.fault, &config); err != nil {
			return fmt.Errorf("--fault: %w", err)
		}
		config.Log.Warn("a fault is planted", "fault", f.fault)
	}
	if f.redis != "" {
		if config.Redis, err = redisstore.Open(f.redis, time.Duration(config.Policy.Store.Timeout)); err != nil {
			return fmt.Errorf("--redis: %w", err)
		}
		defer config.Redis.Close()
	}
	listeners, err := server.Listen(f.listen, f.replicas)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	for _, listener := range listeners {
		fmt.Fprintf(cmd.OutOrStdout(), "http://%s\n", listener.Addr())
	}
	config.Log.Info("serving; Ctrl-C stops", "policy", config.Policy.Name, "replicas", f.replicas)
	debug.SetGCPercent(400) // The heap is small, and collecting it often would slow the server.
	return server.New(config).Serve(cmd.Context(), listeners)
}

func listFaults(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range fault.All {
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.Name, f.Kind, f.Summary)
	}
	return table.Flush()
}
