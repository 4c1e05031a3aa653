package doctor

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	namespacepb "go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/sys/home"
)

// bareCluster has a short retention and no search attributes. It is never dialled, and any call to change it panics.
type bareCluster struct {
	*sessiontest.Temporal
	service bareService
}

type bareService struct {
	workflowservice.WorkflowServiceClient
	refusal error
}

func (c bareCluster) WorkflowService() workflowservice.WorkflowServiceClient { return c.service }

func (bareCluster) CountWorkflow(
	context.Context, *workflowservice.CountWorkflowExecutionsRequest,
) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	return nil, serviceerror.NewInvalidArgument("no such search attribute")
}

func (s bareService) DescribeNamespace(
	context.Context, *workflowservice.DescribeNamespaceRequest, ...grpc.CallOption,
) (*workflowservice.DescribeNamespaceResponse, error) {
	config := &namespacepb.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(72 * time.Hour)}
	return &workflowservice.DescribeNamespaceResponse{Config: config}, s.refusal
}

// steps is all that the doctor finds wrong with a bare cluster.
func steps(t *testing.T, address string, fix bool, refusal error) string {
	h := home.Home{Dir: t.TempDir(), Cluster: home.Cluster{Address: address, Namespace: "team.a1b2", Store: t.TempDir()}}
	var said []string
	r := runs.Client{Home: h, Temporal: bareCluster{&sessiontest.Temporal{}, bareService{refusal: refusal}}}
	checkTemporal(t.Context(), r, Options{Fix: fix}, func(_, _ string, err error) bool {
		if err != nil {
			said = append(said, err.Error())
		}
		return err == nil
	})
	return strings.Join(said, "\n")
}

func TestTemporalCloudIsGivenItsOwnStepsAndIsNotFixed(t *testing.T) {
	for _, address := range []string{"team.a1b2.tmprl.cloud:7233", "eu-west-1.aws.api.temporal.io:7233"} {
		said := steps(t, address, true, nil)
		assert.Contains(t, said, "tcld namespace retention set --namespace team.a1b2 --retention-days 90")
		assert.Contains(t, said, "tcld namespace search-attributes add --namespace team.a1b2 --search-attribute SkepSession=Keyword")
		assert.NotRegexp(t, "--fix|temporal operator", said)
		assert.Contains(t, steps(t, address, true, serviceerror.NewNamespaceNotFound("team.a1b2")), "tcld namespace create")
	}
}

func TestAnyOtherClusterIsOfferedTheFix(t *testing.T) {
	said := steps(t, "127.0.0.1:7233", false, nil)
	assert.Regexp(t, `(?s)temporal operator namespace update.*"skep doctor --fix" adds them`, said)
	assert.NotContains(t, said, "tcld")
}
