package client_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/home"
)

// TestMain gives the examples what a user has: skep on PATH, a home and a model.
func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "skep-example")
	if err != nil {
		log.Fatal(err)
	}
	if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(scratch, "skep"),
		"../cmd/skep").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, said)
	}
	model := standin.Start("key", answer)
	defer model.Close()
	for _, variable := range append(model.Env(), "SKEP_HOME="+scratch, "PATH="+scratch+":"+os.Getenv("PATH")) {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
	m.Run()
	if err := engine.Discard(context.Background(), home.Home{Dir: scratch}); err != nil {
		log.Print(err)
	}
}

// answer runs the command that a prompt names, and then repeats its output.
func answer(request *standin.Request) standin.Reply {
	command, named := strings.CutPrefix(request.Prompt(), "Run: ")
	switch {
	case !named:
		return standin.Say("Fine.")
	case request.Step() == 0:
		return standin.Use("bash", standin.Args{"command": command})
	}
	return standin.Say("%s", request.Last())
}
