package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

// A conversation outlives its runs, but an operator can no longer inspect them.
const leastRetention = 30 * 24 * time.Hour

// reporter reports one check, and returns whether it passed.
type reporter func(name, detail string, err error) bool

// checkTemporal checks the store, the namespace and the pools. It reports whether a session could run.
func checkTemporal(ctx context.Context, r runs.Client, options Options, report reporter) (usable bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	usable = true
	if r.Home.External() {
		usable = report("store", r.Home.Store(), store.Check(r.Home))
		// Temporal Cloud is set up only through its own site and tools.
		fix := options.Fix && !r.Home.Cluster.IsCloud()
		retention, err := namespace(ctx, r, fix)
		if !report("temporal", fmt.Sprintf("namespace %s at %s", r.Home.Namespace(), r.Home.Cluster.Address), err) {
			return false
		}
		if retention < leastRetention {
			err = fmt.Errorf("closed runs are kept for %v, and after that they are gone from the Temporal UI. %s",
				retention, retentionStep(r.Home))
		}
		report("retention", fmt.Sprintf("%d days", retention/(24*time.Hour)), err)
		usable = report("attributes", "the search attributes are there", attributes(ctx, r, fix)) && usable
	}
	for _, pool := range pools(ctx, r, options.Pools) {
		served, err := r.Served(ctx, wire.PoolPrefix+pool)
		if err == nil && !served {
			err = fmt.Errorf(`pool %s has no worker: start one with "skep worker --pool %[1]s"`, pool)
		}
		report("pool", pool+" has a worker", err)
	}
	return usable
}

func retentionStep(h home.Home) string {
	if h.Cluster.IsCloud() {
		return "To keep them 90 days, which is the most in Temporal Cloud: " +
			"tcld namespace retention set --namespace " + h.Namespace() + " --retention-days 90"
	}
	return "To keep them a year: temporal operator namespace update --namespace " + h.Namespace() + " --retention 365d"
}

func namespace(ctx context.Context, r runs.Client, fix bool) (time.Duration, error) {
	const year = 365 * 24 * time.Hour
	service := r.Temporal.WorkflowService()
	described, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{
		Namespace: r.Home.Namespace(),
	})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing && fix {
		_, err = service.RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace: r.Home.Namespace(), WorkflowExecutionRetentionPeriod: durationpb.New(year),
		})
		return year, err
	} else if err != nil && r.Home.Cluster.IsCloud() { // It refuses a namespace that is missing as it does a wrong key.
		err = fmt.Errorf("cannot use namespace %s at %s: %w. In Temporal Cloud, create the namespace on its site or with "+
			`"tcld namespace create". Set TEMPORAL_NAMESPACE to its full id, NAME.ACCOUNT, and TEMPORAL_ADDRESS to the endpoint `+
			"on its page. Give TEMPORAL_API_KEY, or TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, "+
			"with the permission to write to it", r.Home.Namespace(), r.Home.Cluster.Address, err)
	} else if missing {
		err = fmt.Errorf(`there is no namespace %s: "skep doctor --fix" creates it`, r.Home.Namespace())
	} else if err != nil {
		err = fmt.Errorf("cannot use %s: %w. Check the TEMPORAL_* settings", r.Home.Cluster.Address, err)
	}
	return described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(), err
}

func attributes(ctx context.Context, r runs.Client, fix bool) error {
	missing, err := r.MissingAttributes(ctx)
	if err != nil && !fix || err == nil && len(missing) == 0 {
		return err
	}
	if !fix {
		return r.ErrAttributes(missing)
	}
	// Temporal takes some seconds to know of a new namespace, and as long to know of its attributes.
	return proc.Poll(ctx, func() (bool, error) {
		missing, err = r.MissingAttributes(ctx)
		if err != nil || len(missing) == 0 {
			return err == nil, nil //nolint:nilerr // the namespace is not known yet
		}
		request := &operatorservice.AddSearchAttributesRequest{
			Namespace: r.Home.Namespace(), SearchAttributes: map[string]enums.IndexedValueType{},
		}
		for _, name := range missing {
			request.SearchAttributes[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
		}
		_, err := r.Temporal.OperatorService().AddSearchAttributes(ctx, request)
		if _, added := errors.AsType[*serviceerror.AlreadyExists](err); added {
			return false, nil
		} else if _, denied := errors.AsType[*serviceerror.PermissionDenied](err); denied { // as behind a private link
			err = fmt.Errorf("the server lets skep add no search attributes (%w). Have its administrator add %s as Keywords; %s",
				err, strings.Join(missing, ", "), r.CloudStepForAttributes(missing))
		}
		return false, err
	})
}

// pools has those that were named, and those that agents wait for.
func pools(ctx context.Context, r runs.Client, named []string) []string {
	open, _ := r.List(ctx, runs.QueryPooled)
	for _, run := range open {
		named = append(named, strings.TrimPrefix(run.GetTaskQueue(), wire.PoolPrefix))
	}
	slices.Sort(named)
	return slices.Compact(named)
}
