package cli

import (
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/skeptype"
)

func (a *app) doctorCommand() *cobra.Command {
	var options client.DoctorOptions
	command := &cobra.Command{
		Use: "doctor", Short: "Check the set-up, with one real turn of the model", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			binary, err := os.Executable()
			if err != nil {
				return err
			}
			var checks []skeptype.Check
			options.Binary = binary
			client.Doctor(command.Context(), options, func(check skeptype.Check) {
				checks = append(checks, check)
				if !a.json {
					a.printf("%-4s %-12s %s", verdictOf(check), check.Name, check.Detail)
				}
			})
			if a.json {
				err = printJSON(a.console, checks)
			}
			if slices.ContainsFunc(checks, func(check skeptype.Check) bool { return !check.OK }) {
				return exitFailed
			}
			return err
		},
	}
	command.Flags().StringArrayVar(&options.Notify, "notify", nil,
		"send a test message to a `URL`, or a channel of config.toml")
	command.Flags().StringArrayVar(&options.Pools, "pool", nil, "check that the pool with this `NAME` has a worker")
	command.Flags().BoolVar(&options.Fix, "fix", false,
		"only check Temporal, and give a cluster the namespace and search attributes that it lacks")
	command.Flags().StringVar(&options.Model, "model", "", "the model to check, as provider/`NAME` or a bare name")
	return command
}

func verdictOf(check skeptype.Check) string {
	switch {
	case !check.OK:
		return "FAIL"
	case check.Skipped:
		return "skip"
	}
	return "ok"
}

type version struct {
	Version string `json:"version"`
	Go      string `json:"go"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return printJSON(a.console, version{Version: engine.Version(), Go: runtime.Version()})
			}
			a.printf("skep version %s", engine.Version())
			return nil
		},
	}
}
