package cli

import (
	"fmt"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

type dryRunResult struct {
	Count   int      `json:"count"`
	Prompts []string `json:"prompts"` // the first
	skeptype.SwarmPreview
}

func (a *app) dryRun(request client.SwarmRequest) error {
	const shown = 5
	prompts, err := request.Prompts()
	if err != nil {
		return err
	}
	result := dryRunResult{Count: len(prompts), Prompts: prompts[:min(len(prompts), shown)]}
	// A dry run is also for trying a template where no swarm could start.
	result.SwarmPreview, err = previewSwarm(request)
	if err != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("a start would be refused: %v", err))
	}
	if a.json {
		return printJSON(a.console, result)
	}
	toRun := result.ToRun
	if err != nil && result.Projection == nil {
		for index := range prompts {
			toRun = append(toRun, index)
		}
	}
	if result.Amendment != nil {
		a.printf("It differs from %s, which --amend would change: %s", request.ID, formatAmendment(*result.Amendment))
	} else if done := len(prompts) - len(toRun); done > 0 {
		a.printf("%s has completed %d of these already.", request.ID, done)
	}
	a.printf("%s would run.", text.Plural(len(toRun), "agent"))
	if result.Projection != nil {
		a.printf("To pay for: %s.", result.Projection)
	}
	for _, index := range toRun[:min(len(toRun), shown)] {
		a.printf("\n── %d ──\n%s", index, text.ClipMiddle(prompts[index], 4000))
	}
	a.warn(result.Warnings)
	return nil
}

func previewSwarm(request client.SwarmRequest) (skeptype.SwarmPreview, error) {
	c, err := newClient("")
	if err != nil {
		return skeptype.SwarmPreview{}, err
	}
	defer c.Close()
	return c.PreviewSwarm(request)
}

func formatAmendment(amendment skeptype.Amendment) string {
	said := fmt.Sprintf("%d new, %d changed, %d removed, %d kept", amendment.New, amendment.Changed, amendment.Removed,
		amendment.Kept)
	if amendment.Rechecked > 0 {
		said += fmt.Sprintf(", of which %d get the new check, with no model unless it fails", amendment.Rechecked)
	}
	return said + ".\n  " + strings.Join(amendment.Differences, "\n  ")
}
