package wire

import (
	"net/url"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// WorkflowsPage is the path of the list of runs in the Temporal UI.
func WorkflowsPage(namespace string) string { return namespacePage(namespace) + "/workflows" }

// SchedulePage is the path of a cron's Schedule there.
func SchedulePage(namespace string, id skeptype.CronID) string {
	return namespacePage(namespace) + "/schedules/" + string(id)
}

func namespacePage(namespace string) string { return "/namespaces/" + url.PathEscape(namespace) }

// RunPage is the path of a run's details. Without the run's id, it is that of the latest run's timeline.
func RunPage(namespace string, id skeptype.ID, run string) string {
	page := WorkflowsPage(namespace) + "/" + string(id)
	if run != "" {
		page += "/" + run + "/user-metadata"
	}
	return page
}

// PageLink is a Markdown link to that page.
func PageLink(namespace string, id skeptype.ID, run string) string {
	return "[" + text.Code(string(id)) + "](" + RunPage(namespace, id, run) + ")"
}
