package subagent

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

// asActivity gives a function the context that Temporal would.
func asActivity(do func(context.Context) error) error {
	environment := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	beating := func(ctx context.Context) error {
		ctx, stop := heartbeat.Start(ctx, time.Second)
		defer stop()
		return do(ctx)
	}
	environment.RegisterActivity(beating)
	_, err := environment.ExecuteActivity(beating)
	return err
}

func TestAResumeThatCannotStartUndoesNoEditOfThePersons(t *testing.T) {
	s := sessiontest.New(t)
	setUp := exec.Command("sh", "-ec",
		"git init -q; git -c user.name=t -c user.email=t@t commit -qm first --allow-empty; git rev-parse HEAD")
	setUp.Dir, setUp.Env = s.Scope.Dir, []string{"PATH=" + os.Getenv("PATH")}
	base, err := setUp.Output()
	require.NoError(t, err)
	_, err = (&Planner{Runs: s.Runs, Scope: s.Scope}).Agent(t.Context(), "s.a1", "go", Options{})
	require.NoError(t, err)
	run := runs.Run{Client: s.Runs, ID: "s.a1", RunID: "run"}
	planned := wire.Worktree{
		Path: filepath.Join(s.Home.Worktrees(run.ID), "s.a1"), Branch: "skep/s.a1", Base: strings.TrimSpace(string(base)),
	}
	open := func(ctx context.Context) error { return OpenWorktree(ctx, run, planned) }

	// A run is terminated during its check, and the person then adds a file.
	require.NoError(t, asActivity(open))
	require.NoError(t, asActivity(func(ctx context.Context) error {
		return inWorktree(ctx, run, planned, func(tree worktree.Tree) error {
			_, err := tree.PrepareCheck("check")
			return err
		})
	}))
	mine := filepath.Join(planned.Path, "mine")
	require.NoError(t, os.WriteFile(mine, nil, 0o600))

	// A broken config keeps the resume from starting, as a stop would.
	require.NoError(t, os.WriteFile(s.Home.Config(), []byte("typo = 1"), 0o600))
	assert.ErrorContains(t, asActivity(open), "typo")
	require.NoError(t, asActivity(func(ctx context.Context) error {
		_, err := CloseWorktree(ctx, run, planned)
		return err
	}))
	assert.FileExists(t, mine)
}
