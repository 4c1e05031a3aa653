package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/home"
)

func Example() {
	ctx := context.Background()
	skep, err := client.New(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer skep.Close()

	receipt, err := skep.StartSwarm(ctx, client.SwarmRequest{Template: "Review {{item}}", Items: []string{"api", "store"}, Type: "explore"})
	if err != nil {
		log.Fatal(err)
	}
	// The swarm now goes on whatever becomes of this program.
	ended, err := skep.Wait(ctx, receipt)
	if err != nil {
		log.Fatal(err)
	}
	for _, agent := range ended.Swarm.Agents {
		fmt.Println(agent.Item, agent.Status)
	}
	// Output:
	// api completed
	// store completed
}

// TestMain gives the example what a user has: skep on PATH, a home and a model.
func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "skep-example")
	if err != nil {
		log.Fatal(err)
	}
	if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(scratch, "skep"), "../cmd/skep").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, said)
	}
	model := standin.Start("key", func(*standin.Request) standin.Reply { return standin.Say("Fine.") })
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
