// Package service has the system start a home's engine at login: by a systemd user unit, or a launchd agent.
package service

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/owned"
)

// definition is a service's file, and the commands that turn it on and off.
type definition struct {
	path, content   string
	enable, disable [][]string
}

func define(system string, h home.Home, binary string) (definition, error) {
	user, err := os.UserHomeDir()
	name := "skep"
	if h.Dir != filepath.Join(user, ".skep") {
		name += "-" + string(wire.HashOf(h.Dir)[:8])
	}
	if system == "darwin" {
		path := filepath.Join(user, "Library", "LaunchAgents", name+".plist")
		domain := "gui/" + strconv.Itoa(os.Getuid())
		return definition{
			path: path, content: fmt.Sprintf(plist, name, inXML(binary), inXML(h.Dir), inXML(os.Getenv("PATH"))),
			enable:  [][]string{{"launchctl", "bootstrap", domain, path}},
			disable: [][]string{{"launchctl", "bootout", domain + "/" + name}},
		}, err
	}
	name += ".service"
	return definition{
		path: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(user, ".config")), "systemd",
			"user", name),
		content: fmt.Sprintf(unit, inUnit(binary), inUnit("SKEP_HOME="+h.Dir), inUnit("PATH="+os.Getenv("PATH"))),
		enable:  [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", name}},
		disable: [][]string{{"systemctl", "--user", "disable", "--now", name}},
	}, err
}

const unit = `[Unit]
Description=skep's engine

[Service]
ExecStart=%s engine run --quiet
Environment=%s %s
Restart=on-failure
RestartSec=10
# Background tasks outlive the engine.
KillMode=process

[Install]
WantedBy=default.target
`

const plist = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>%s</string>
<key>ProgramArguments</key><array><string>%s</string><string>engine</string><string>run</string><string>--quiet</string></array>
<key>EnvironmentVariables</key><dict><key>SKEP_HOME</key><string>%s</string><key>PATH</key><string>%s</string></dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
<key>AbandonProcessGroup</key><true/>
</dict></plist>
`

func inUnit(s string) string { return strings.ReplaceAll(strconv.Quote(s), "%", "%%") }

func inXML(s string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(s))
	return escaped.String()
}

// noteFile tells an engine that it is installed. The engine may have another HOME, and so cannot find the service.
func noteFile(h home.Home) string { return h.Engine("service.json") }

// Installed reports whether the system starts a home's engine.
func Installed(h home.Home) bool {
	path, found, _ := disk.ReadJSON[string](noteFile(h))
	return found && disk.Exists(path)
}

// File is the service's file, and where the one that was there is now, if the person had changed it.
type File struct{ Path, Aside string }

// Install writes the service and starts it, in place of an engine that runs.
func Install(ctx context.Context, h home.Home, binary string) (file File, err error) {
	if strings.Contains(binary, "go-build") {
		return file, wire.Invalidf(
			`this binary is a temporary one of "go run": use "go install", and then "skep engine install"`)
	}
	d, err := define(runtime.GOOS, h, binary)
	if err != nil {
		return file, err
	}
	if disk.Exists(d.path) {
		_ = run(ctx, d.disable)
	}
	if err := disk.MakeDir(filepath.Dir(d.path)); err != nil {
		return file, err
	}
	file.Path = d.path
	file.Aside, err = owned.Write(h, d.path, []byte(d.content))
	err = cmp.Or(err, engine.Stop(ctx, h))
	if err != nil {
		return file, err
	}
	if err := run(ctx, d.enable); err != nil {
		return file, fmt.Errorf(`wrote %s, but could not enable it: %w. `+
			`Without a user service manager, have "skep engine start" run at boot`, d.path, err)
	}
	return file, disk.WriteJSON(noteFile(h), d.path)
}

// Uninstall stops the service and removes it. The file's path is empty if there was none.
func Uninstall(ctx context.Context, h home.Home) (file File, err error) {
	d, err := define(runtime.GOOS, h, "")
	if err != nil || !disk.Exists(d.path) {
		return file, err
	}
	if err := run(ctx, d.disable); err != nil && Installed(h) {
		return file, err
	}
	file.Path = d.path
	file.Aside, err = owned.Remove(h, d.path)
	return file, cmp.Or(err, disk.Remove(noteFile(h)))
}

func run(ctx context.Context, commands [][]string) error {
	for _, command := range commands {
		if said, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w %s", strings.Join(command, " "), err, text.OneLine(string(said), 300))
		}
	}
	return nil
}
