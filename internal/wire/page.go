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

// PageLink is a Markdown link to the latest run of id.
func PageLink(namespace string, id skeptype.ID) string {
	return "[" + text.Code(string(id)) + "](" + WorkflowsPage(namespace) + "/" + string(id) + ")"
}
