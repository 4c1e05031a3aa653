package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/worker"
)

func (a *app) engineCommand() *cobra.Command {
	return commandGroup("engine", "Control the engine, which other commands start when they need it",
		&cobra.Command{
			Use: "start", Short: "Start the engine in the background", Args: cobra.NoArgs, RunE: a.startEngine,
		},
		&cobra.Command{
			Use: "stop", Short: "Stop the engine; its work goes on when the next one starts", Args: cobra.NoArgs,
			RunE: a.stopEngine,
		},
		&cobra.Command{Use: "status", Short: "Say whether the engine runs", Args: cobra.NoArgs, RunE: a.showEngine},
		a.engineRunCommand(),
		&cobra.Command{
			Use: "install", Short: "Start the engine at login, so that crons fire after a reboot", Args: cobra.NoArgs,
			RunE: a.installEngine,
		},
		&cobra.Command{Use: "uninstall", Short: "Stop starting the engine at login", Args: cobra.NoArgs, RunE: a.uninstallEngine},
	)
}

func (a *app) startEngine(command *cobra.Command, args []string) error {
	h, err := home.Open("")
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	if _, err := engine.Ensure(command.Context(), h, binary); err != nil {
		return err
	}
	return a.showEngine(command, args)
}

func (a *app) stopEngine(command *cobra.Command, args []string) error {
	h, err := home.Locate("")
	if err != nil {
		return err
	}
	_, ran := engine.Find(h)
	if err := engine.Stop(command.Context(), h); err != nil {
		return err
	}
	if disk.Exists(h.Dir) { // Making a client would make the home.
		a.warnOfTasks()
	}
	if ran && !a.json {
		a.printf("The engine is stopped. Its work goes on when the next one starts.")
		return nil
	}
	return a.showEngine(command, args)
}

type engineStatus struct {
	Running bool   `json:"running"`
	Paused  bool   `json:"paused,omitempty"` // A backup has frozen it.
	PID     int    `json:"pid"`
	Address string `json:"address"`
	Version string `json:"version"`
	Home    string `json:"home"`
	Log     string `json:"log"`
}

func (a *app) showEngine(*cobra.Command, []string) error {
	h, err := home.Locate("")
	if err != nil {
		return err
	}
	status := engineStatus{Home: h.Dir, Log: engine.LogFile(h)}
	if state, running := engine.Find(h); running {
		status.Running = true
		status.PID = state.Process.PID
		status.Address = state.Address
		status.Version = state.Version
		status.Paused = engine.Paused(h)
	}
	switch {
	case a.json:
		return printJSON(a.console, status)
	case status.Paused:
		a.printf("The engine, pid %d, is paused until a backup has been made.", status.PID)
	case status.Running:
		a.printf("The engine is running: pid %d, at %s, version %s.\nIts log is %s", status.PID, status.Address,
			status.Version, status.Log)
	default:
		a.printf("The engine is not running.")
	}
	return nil
}

func (a *app) engineRunCommand() *cobra.Command {
	var (
		options = worker.Options{Dedicated: true}
		quiet   bool
	)
	command := &cobra.Command{
		Use: "run", Short: "Run the engine in the foreground", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM)
			defer stop()
			if !quiet {
				options.Log = a.err
			}
			options.Binary, err = proc.Executable()
			if err != nil {
				return err
			}
			return worker.Run(ctx, options)
		},
	}
	command.Flags().DurationVar(&options.IdleExit, "idle-exit", 0,
		"exit once there has been no open work for this long (default never)")
	command.Flags().BoolVar(&quiet, "quiet", false, "log only to the log file")
	return command
}

func keeperCommand() *cobra.Command {
	return &cobra.Command{
		Use: engine.KeeperCommand, Hidden: true, Run: func(*cobra.Command, []string) { engine.ServeKeeper(os.Stdin) },
	}
}
