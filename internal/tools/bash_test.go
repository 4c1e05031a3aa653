package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/skeptype"
)

func TestANoteSaysWhatACommandsOutputDoesNot(t *testing.T) {
	spec := keeper.Spec{Sandbox: &sandbox.Profile{Write: []string{"/tmp", "/work"}, Network: true}}
	for _, c := range []struct {
		args         bashArgs
		exit         keeper.Exit
		output, want string
	}{
		{bashArgs{Line: "make"}, keeper.Exit{Code: 2}, "Permission denied", "sandbox.*call again with unsandboxed"},
		{bashArgs{Line: "make | tail"}, keeper.Exit{}, "Permission denied", "sandbox"},
		{bashArgs{Line: "cat log"}, keeper.Exit{}, "Permission denied", "^$"},
		{bashArgs{Line: "cd sub"}, keeper.Exit{}, "", "give cwd"},
		{bashArgs{Line: "make", Timeout: 1800}, keeper.Exit{Cause: keeper.TimedOut}, "", "in milliseconds"},
		{
			bashArgs{Line: "apply_patch <<E\n*** Begin Patch\nE\nls"}, keeper.Exit{},
			"apply_patch: command not found", "the patch was not applied",
		},
	} {
		in := &Invocation{Scope: session.Scope{Type: skeptype.TypeLead}}
		assert.Regexp(t, c.want, in.noteOn(c.args, spec, c.exit, c.output), c.args.Line)
	}
}
