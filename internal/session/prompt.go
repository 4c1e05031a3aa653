package session

import (
	"cmp"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/model/picture"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Prompt is a message for a session's model.
type Prompt struct {
	ID   skeptype.MessageID
	Text string
	// Images has the content of image files.
	Images [][]byte
	Files  []skeptype.Attachment
	// Note is skep's own words, which the model reads after the text.
	Note string
	// Swarm turns swarm mode on for this turn.
	Swarm bool
	Terms Terms
	// Resumes takes up the terms that the last prompt left unmet, or with Terms.IsGoal the latest goal.
	Resumes bool
	// IsCommand says that the text is a person's own command with its output, and starts no turn.
	IsCommand bool
}

const maxNoteChars = 1000

// SendPrompt gives a session a prompt, and creates the session if need be. It returns once the prompt cannot be lost.
func SendPrompt(
	ctx context.Context, conn runs.Connection, id skeptype.ID, prompt Prompt, settings skeptype.Settings,
) (skeptype.Receipt, error) {
	prompt.ID = cmp.Or(prompt.ID, NewMessageID())
	if err := prompt.check(); err != nil {
		return skeptype.Receipt{}, err
	}
	pictures, err := fitAll(prompt.Images)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	request := Request{ID: id, Settings: settings, Title: prompt.Text}
	if prompt.IsCommand {
		request.Title = ""
	}
	change, err := PrepareOwn(conn.Home, request)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if err := prompt.Terms.check(change.Scope.Caller); err != nil {
		return skeptype.Receipt{}, err
	}
	if prompt.Swarm {
		change.Policy.Swarm = skeptype.SwarmTask
	}
	budget := change.Scope.Policy.With(change.Policy).Budget
	if prompt.Terms.IsGoal && !prompt.Resumes && budget.Session == 0 && budget.SessionMoney == 0 && prompt.Terms.Timeout == 0 {
		change.Warnf("the goal has no budget, so only a limit of %d turns bounds what it spends: --budget sets one", mostGoalTurns)
	}
	delivery, err := prompt.save(store.Of(conn.Home, id), pictures, change.Scope.Caller.Redact)
	if err != nil {
		return skeptype.Receipt{}, err
	}
	if !prompt.IsCommand {
		if delivery.Skill, err = change.invokeSkill(prompt.Text); err != nil {
			return skeptype.Receipt{}, err
		}
	}
	receipt := change.Receipt(id)
	receipt.Message = prompt.ID
	return receipt, change.Deliver(ctx, conn, delivery)
}

// invokeSkill stores the skill that a prompt begins by naming. It is zero if there is none.
func (c *Prepared) invokeSkill(prompt string) (wire.Skill, error) {
	use, err := c.CheckSkill(prompt)
	if err != nil {
		return wire.Skill{}, err
	}
	return c.Scope.SaveSkill(use)
}

// CheckSkill finds the skill that a person's prompt names, and warns of a name that no skill has.
func (c *Prepared) CheckSkill(prompt string) (skill.Use, error) {
	use, warning, err := skill.Invoked(prompt, false, c.Scope.Skills)
	if warning != "" {
		c.Warnf("%s", warning)
	}
	return use, err
}

const maxAttachments = 100

func (p Prompt) check() error {
	size := 0
	for _, file := range p.Files {
		size += len(file.Content)
	}
	switch {
	case utf8.RuneCountInString(p.Note) > maxNoteChars:
		return wire.Invalidf("the note is over %d characters: put the rest in the text", maxNoteChars)
	case len(p.Files) > maxAttachments || size > config.MaxPromptBytes:
		return wire.Invalidf("a prompt may have %d files, of %d MB in all: name the others, for the model to read",
			maxAttachments, config.MaxPromptBytes>>20)
	}
	return cmp.Or(CheckPrompt(p.Text), wire.CheckName(string(p.ID)))
}

// save puts all that is bulky in the store.
func (p Prompt) save(texts store.Store, pictures []picture.Picture, redact func(string) string) (wire.Delivery, error) {
	delivery := wire.Delivery{ID: p.ID, Note: redact(p.Note), Resumes: p.Resumes, IsCommand: p.IsCommand}
	var textErr, termsErr error
	delivery.Prompt, textErr = texts.SaveText(redact(p.Text))
	delivery.Terms, termsErr = p.Terms.save(texts)
	errs := []error{textErr, termsErr}
	for _, each := range pictures {
		image, err := each.Save(texts)
		delivery.Images, errs = append(delivery.Images, image), append(errs, err)
	}
	for _, file := range p.Files {
		hash, err := texts.Put(redact(file.Content))
		delivery.Files, errs = append(delivery.Files, wire.Attachment{Name: text.OneLine(file.Name, 300), Hash: hash}), append(errs, err)
	}
	return delivery, cmp.Or(errs...)
}

func fitAll(images [][]byte) (pictures []picture.Picture, _ error) {
	if len(images) > picture.MaxInMessage {
		return nil, wire.Invalidf("a prompt may have %d images: name the others, for the model to read",
			picture.MaxInMessage)
	}
	for i, data := range images {
		fitted, err := picture.Fit(data)
		if err != nil {
			return nil, fmt.Errorf("image %d of %d: %w", i+1, len(images), err)
		}
		pictures = append(pictures, fitted)
	}
	return pictures, nil
}
