package acp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/skeptype"
)

// Prompt answers when the turn has ended. ctx also ends when the editor is closed, so only Cancel interrupts.
func (a *agent) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	t, err := a.find(request.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	prompt, err := promptOf(request.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	t.awaitCancelled()
	defer t.beginPrompt()()
	turn, err := t.takeTurn(ctx, prompt)
	switch {
	case ctx.Err() != nil || turn.Status == client.Aborted:
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
	case turn.PromptDropped:
		t.say("Not sent", turn.Error)
		return sdk.PromptResponse{StopReason: sdk.StopReasonRefusal}, nil
	case err == nil && turn.Status != client.Completed:
		err = errors.New(turn.Error)
	}
	return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}, failure(err)
}

// awaitCancelled keeps a new prompt clear of the interrupts that are meant for earlier ones.
func (t *thread) awaitCancelled() {
	t.mu.Lock()
	cancelled := t.cancelled
	t.mu.Unlock()
	for _, ended := range cancelled {
		<-ended
	}
}

// beginPrompt notes that the editor is waiting, and asks again whatever it has put aside.
func (t *thread) beginPrompt() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended := make(chan struct{})
	t.prompts = append(t.prompts, ended)
	for _, key := range t.dismissed {
		delete(t.asked, key)
	}
	t.dismissed = nil
	t.askNew()
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.prompts = slices.DeleteFunc(t.prompts, func(other chan struct{}) bool { return other == ended })
		close(ended)
	}
}

// takeTurn returns once the editor has been sent all that the turn has said.
func (t *thread) takeTurn(request context.Context, prompt client.Prompt) (client.Turn, error) {
	if strings.TrimSpace(prompt.Text) == "/compact" {
		t.say("Compacting", "the conversation is summarised before the next step")
		return client.Turn{Status: client.Completed}, t.agent.client.Compact(t.ctx, client.ID(t.id))
	}
	receipt, err := t.sendPrompt(request, prompt)
	if err != nil {
		return client.Turn{}, err
	}
	if receipt.Warning != "" {
		t.say("Warning", receipt.Warning)
	}
	turn, err := t.agent.client.WaitTurn(t.ctx, receipt)
	if err == nil && turn.Status != client.Completed {
		t.awaitResults()
	}
	return turn, cmp.Or(err, t.subscription.Sync(t.ctx))
}

// awaitResults is for a turn that was cut short, whose last results show in the conversation just after its outcome.
// It gives up in the end, since a terminated turn has none, and the open calls may be those of the next.
func (t *thread) awaitResults() {
	ctx, cancel := context.WithTimeout(t.ctx, 5*time.Second)
	defer cancel()
	_ = proc.Poll(ctx, func() (bool, error) {
		err := t.subscription.Sync(ctx)
		t.mu.Lock()
		defer t.mu.Unlock()
		return len(t.calls) == 0, err
	})
}

func (t *thread) sendPrompt(request context.Context, prompt client.Prompt) (client.Receipt, error) {
	t.sending.Lock()
	defer t.sending.Unlock()
	if err := request.Err(); err != nil { // The cancel has overtaken it.
		return client.Receipt{}, err
	}
	if task, isSwarm := strings.CutPrefix(prompt.Text, "/swarm "); isSwarm {
		prompt.Text, prompt.Swarm = task, true
	}
	prompt.Session, prompt.Settings = client.ID(t.id), t.settings
	receipt, err := t.agent.client.Send(t.ctx, prompt)
	if err == nil { // The session has the rest from now on, and may change them itself.
		t.settings = client.Settings{Dir: t.settings.Dir, Chat: true, MCPServers: t.settings.MCPServers, Notify: t.settings.Notify}
		t.isStored = true
	}
	return receipt, err
}

// Cancel interrupts the turn, as Esc does in the terminal. A later prompt can go on with it.
func (a *agent) Cancel(_ context.Context, request sdk.CancelNotification) error {
	t, err := a.find(request.SessionId)
	if err != nil {
		return err
	}
	t.mu.Lock()
	waiting := slices.Clone(t.prompts)
	t.cancelled = waiting
	t.mu.Unlock()
	for _, ended := range waiting {
		go t.interruptUntil(ended)
	}
	return t.interrupt(nil)
}

// interruptUntil is for a prompt that was still unread, and so starts a turn of its own once the first has ended.
func (t *thread) interruptUntil(ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-t.ctx.Done():
			return
		case <-time.After(100 * time.Millisecond):
			_ = t.interrupt(ended) // The next round tries again.
		}
	}
}

// interrupt does nothing once a prompt has ended, since the turn may then be that of the next.
func (t *thread) interrupt(ended <-chan struct{}) error {
	t.sending.Lock()
	defer t.sending.Unlock()
	select {
	case <-ended:
		return nil
	default:
	}
	if !t.isStored {
		return nil
	}
	return t.agent.client.Interrupt(t.ctx, client.ID(t.id))
}

// promptOf keeps each mention of a file in its place in the text.
func promptOf(blocks []sdk.ContentBlock) (prompt client.Prompt, _ error) {
	var encoded []string
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			prompt.Text += block.Text.Text
		case block.ResourceLink != nil:
			prompt.Text += " @" + pathOf(block.ResourceLink.Uri) + " "
		case block.Image != nil:
			encoded = append(encoded, block.Image.Data)
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			prompt.Text += " @" + pathOf(file.Uri) + " "
			prompt.Files = append(prompt.Files, skeptype.Attachment{Name: pathOf(file.Uri), Content: file.Text})
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			encoded = append(encoded, block.Resource.Resource.BlobResourceContents.Blob)
		default:
			return prompt, invalidf("a prompt may have text, files and images, and this one has something else")
		}
	}
	for i, each := range encoded {
		image, err := base64.StdEncoding.DecodeString(each)
		if err != nil {
			return prompt, invalidf("image %d is not in base64: %w", i+1, err)
		}
		prompt.Images = append(prompt.Images, image)
	}
	if prompt.Text = strings.TrimSpace(prompt.Text); prompt.Text == "" && len(prompt.Images) > 0 {
		prompt.Text = "Look at this."
	}
	return prompt, nil
}

// pathOf turns a file's URI into what the tools take, with any range of lines after it.
func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return uri
	}
	return strings.TrimSuffix(parsed.Path+"#"+parsed.Fragment, "#")
}

var ownCommands = []skeptype.Skill{
	{Name: "swarm", Description: "Have the model favour a swarm for this prompt", Hint: "the task"},
	{Name: "compact", Description: "Summarise the conversation, to free the model's context"},
}

// offerCommands lists skep's own, and the skills.
func (t *thread) offerCommands() {
	t.mu.Lock()
	defer t.mu.Unlock()
	skills, _ := t.agent.client.Skills(client.Settings{Dir: t.session.Cwd}) // The next prompt reports a broken config.
	var commands []sdk.AvailableCommand
	for i, each := range slices.Concat(ownCommands, skills) {
		if i >= len(ownCommands) && slices.ContainsFunc(ownCommands, func(own skeptype.Skill) bool { return own.Name == each.Name }) {
			each.Name = "skill:" + each.Name
		}
		command := sdk.AvailableCommand{Name: each.Name, Description: each.Description}
		if each.Hint != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: each.Hint}}
		}
		commands = append(commands, command)
	}
	t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}
