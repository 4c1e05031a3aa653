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
		retention, err := namespace(ctx, r, options.Fix)
		if !report("temporal", fmt.Sprintf("namespace %s at %s", r.Home.Namespace(), r.Home.Cluster.Address), err) {
			return false
		}
		if retention < leastRetention {
			err = fmt.Errorf(
				"closed runs are kept for %v, and after that they are gone from the Temporal UI. To keep them a year: "+
					"temporal operator namespace update --namespace %s --retention 365d", retention, r.Home.Namespace())
		}
		report("retention", fmt.Sprintf("%d days", retention/(24*time.Hour)), err)
		usable = report("attributes", "the search attributes are there", attributes(ctx, r, options.Fix)) && usable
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
		return runs.ErrAttributes(missing)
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
