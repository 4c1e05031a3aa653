package webui

import (
	"fmt"
	"html"
	"os/exec"
	"runtime"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
)

// Open shows a link in the person's browser. It goes by way of an owner-only file, since any user can read a command's
// arguments.
func Open(link string) error {
	h, err := home.Locate("")
	if err != nil {
		return err
	}
	file := h.Engine("ui.html")
	if err := disk.Write(file, fmt.Appendf(nil,
		`<!doctype html><meta http-equiv="refresh" content="0;url=%s"><title>skep</title>`,
		html.EscapeString(link))); err != nil {
		return err
	}
	opener := exec.Command("xdg-open", file)
	if runtime.GOOS == "darwin" {
		opener = exec.Command("open", file)
	}
	if err := opener.Start(); err != nil {
		return err
	}
	return opener.Process.Release()
}
