package cli

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/skep/skep/internal/engine/service"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

type installation struct {
	Installed bool   `json:"installed"`
	File      string `json:"file"`
}

func (a *app) installEngine(command *cobra.Command, _ []string) error {
	h, err := home.Open("")
	if err != nil {
		return err
	}
	if h.External() {
		return wire.Invalidf(`the service would lack the cluster's settings and keys: ` +
			`write one that has them, and runs "skep engine run"`)
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := service.Install(command.Context(), h, binary)
	a.warnOfMovedFile(file)
	if err != nil {
		return err
	}
	a.notef("The engine now starts at login, by %s", file.Path)
	if runtime.GOOS == "linux" {
		a.notef("systemd stops it when you log out, unless your user lingers. To have it run from boot: " +
			"loginctl enable-linger")
	}
	if a.json {
		return printJSON(a.console, installation{Installed: true, File: file.Path})
	}
	return nil
}

func (a *app) uninstallEngine(command *cobra.Command, _ []string) error {
	h, err := home.Locate("")
	if err != nil {
		return err
	}
	file, err := service.Uninstall(command.Context(), h)
	a.warnOfMovedFile(file)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.console, installation{File: file.Path})
	case file.Path == "":
		a.notef("The engine was not installed.")
	default:
		a.notef("Removed %s. Crons fire again once any skep command has started the engine.", file.Path)
	}
	return nil
}

func (a *app) warnOfMovedFile(file service.File) {
	if file.Aside != "" {
		a.notef("Warning: the service's file may have had changes of yours. It is now %s.", file.Aside)
	}
}
