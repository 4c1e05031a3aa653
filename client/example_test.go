package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
	"github.com/skep/skep/worker"
)

func Example() {
	ctx := context.Background()
	skep, err := client.New(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer skep.Close()

	receipt, err := skep.StartSwarm(ctx, client.SwarmRequest{
		Template: "Review {{item}}", Items: []string{"api", "store"}, Type: "explore",
	})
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

// A subscription delivers a session's events as they happen. It may begin before the session does.
func ExampleClient_Subscribe() {
	ctx := context.Background()
	skep, err := client.New(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer skep.Close()

	id := client.NewID()
	subscription := skep.Subscribe(id, func(event skeptype.Event) {
		switch event.Type {
		case skeptype.EventToolCall:
			fmt.Println("calling", event.Tool, event.Text)
		case skeptype.EventToolResult:
			fmt.Println(event.Tool, event.Status)
		}
	})
	defer subscription.Close()

	prompt := client.Prompt{
		Session: id, Text: "Run: echo hello", Settings: client.Settings{Permission: client.ModeYolo},
	}
	receipt, err := skep.Send(ctx, prompt)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := skep.Wait(ctx, receipt); err != nil {
		log.Fatal(err)
	}
	// Output:
	// calling bash echo hello
	// bash completed
}

// In mode manual, a command waits until someone answers its approval.
func ExampleClient_Approve() {
	ctx := context.Background()
	skep, err := client.New(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer skep.Close()

	prompt := client.Prompt{Text: "Run: sh -c 'echo hello'", Settings: client.Settings{Permission: client.ModeManual}}
	receipt, err := skep.Send(ctx, prompt)
	if err != nil {
		log.Fatal(err)
	}
	// The snapshot also has the approvals that began to wait before the subscription did.
	var state skeptype.Snapshot
	asked := make(chan skeptype.Approval, 1)
	subscription := skep.Subscribe(receipt.ID, func(event skeptype.Event) {
		before := len(state.Approvals)
		state = state.Apply(event)
		if before == 0 && len(state.Approvals) > 0 {
			asked <- state.Approvals[0]
		}
	}, skeptype.TopicApprovals)
	approval := <-asked
	subscription.Close()

	fmt.Println("approving", approval.Kind, approval.Detail)
	if err := skep.Approve(ctx, approval.ApprovalID, skeptype.Consent{}); err != nil {
		log.Fatal(err)
	}
	ended, err := skep.Wait(ctx, receipt)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ended.Turn.Output)
	// Output:
	// approving call sh -c 'echo hello'
	// hello
}

// A program can be the engine itself. Its clients, and every skep command, then use it.
func Example_embedding() {
	dir, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx, stop := context.WithCancel(context.Background())
	ready, stopped := make(chan struct{}), make(chan error, 1)
	go func() { stopped <- worker.Run(ctx, worker.Options{Home: dir, Ready: ready}) }()
	select {
	case <-ready: // A client that came earlier would start an engine of its own.
	case err := <-stopped:
		log.Fatal(err)
	}

	skep, err := client.New(client.Options{Home: dir})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := skep.Send(ctx, client.Prompt{Text: "How are you?"})
	if err != nil {
		log.Fatal(err)
	}
	ended, err := skep.Wait(ctx, receipt)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ended.Turn.Output)

	skep.Close()
	stop()
	fmt.Println("the engine stopped with error:", <-stopped)
	// Output:
	// Fine.
	// the engine stopped with error: <nil>
}
