package keeper

import (
	"slices"
	"strings"
)

// unattendedEnv tells programs that nobody is there to answer a prompt, close a pager or use an editor.
// An editor fails, so that an edit which never happened is not taken for one that did. Git's keep the text as it is.
var unattendedEnv = []string{
	"NO_COLOR=1", "TERM=dumb", "PYTHONUNBUFFERED=1",
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "AWS_PAGER=", "SYSTEMD_PAGER=",
	"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GH_PROMPT_DISABLED=1", "PIP_NO_INPUT=1",
	"DEBIAN_FRONTEND=noninteractive", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0",
}

// noDialogsEnv keeps programs from opening a window that asks for a password, as an editor's terminal has them do.
var noDialogsEnv = []string{"GIT_ASKPASS=", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=never", "SUDO_ASKPASS=false"}

// unattended is a command's variables with every way to a person taken out.
func unattended(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(name, "_EDITOR") || name == "HGEDITOR" || name == "GPG_TTY"
	})
	// In CI such a program gives a stored token, and asks nobody.
	if !slices.ContainsFunc(env, func(variable string) bool { return variable == "CI=true" || variable == "CI=1" }) {
		env = append(env, noDialogsEnv...)
	}
	return append(env, unattendedEnv...)
}
