package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
)

// runFailure only fails. A run that has closed cannot be changed, so an agent's own runs cannot say whether its failure
// has been mended since. This one is deleted then.
func runFailure(ctx workflow.Context, in wire.FailureInput) error {
	workflow.SetCurrentDetails(ctx, "This stands for the failure of "+wire.PageLink(workflow.GetInfo(ctx).Namespace, in.Agent, "")+
		", until that is resumed.")
	return temporal.NewNonRetryableApplicationError(in.Error+resumeHint(in.Agent), string(in.Status), nil)
}
