// Package server runs Temporal inside this process, on SQLite, behind mutual TLS.
package server

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	dc "go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/home"
)

const clusterName = "active"

// Server is a running Temporal.
type Server struct {
	temporal.Server
	Address string

	databases []*sql.DB // nil unless they are a home's
}

// Start serves a home's database on free loopback ports. The caller holds the home's engine.Lock.
func Start(h home.Home, logs io.Writer) (*Server, error) {
	if err := upgrade(h); err != nil {
		return nil, fmt.Errorf("preparing the database: %w", err)
	}
	persistence, databases, err := openDatabases(h)
	if err != nil {
		_ = closeAll(databases)
		return nil, cmp.Or(findDamage(h), fmt.Errorf("preparing the database: %w", err))
	}
	ports := reservePorts(len(temporal.DefaultServices))
	server, err := Serve(persistence, ports, engine.IdentityFile(h), logs, temporal.WithDynamicConfigClient(tuning))
	if err != nil {
		_ = closeAll(databases)
		return nil, cmp.Or(findDamage(h), err)
	}
	server.databases = databases
	return server, nil
}

// Stop ends Temporal, and frees the databases for the next engine.
func (s *Server) Stop() error { return errors.Join(s.Server.Stop(), closeAll(s.databases)) }

func closeAll(databases []*sql.DB) (err error) {
	for _, database := range databases {
		err = errors.Join(err, database.Close())
	}
	return err
}

// Serve runs Temporal on any database, with a port for each of its services, for whoever has the certificate in
// identity.
func Serve(
	persistence config.Persistence, ports []int, identity string, logs io.Writer, options ...temporal.ServerOption,
) (*Server, error) {
	services := map[string]config.Service{}
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, name := range temporal.DefaultServices {
		services[name] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: "127.0.0.1"}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(fmt.Sprintf("127.0.0.1:%d", ports[i]))
	}
	frontend := hosts[primitives.FrontendService].Self
	server, err := temporal.NewServer(append(options,
		temporal.WithConfig(&config.Config{
			Global:      config.Global{TLS: mutualTLS(identity)},
			Services:    services,
			Persistence: persistence,
			ClusterMetadata: &cluster.Config{
				FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
				ClusterInformation: map[string]cluster.ClusterInformation{
					clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
				},
			},
			PublicClient: config.PublicClient{HostPort: frontend},
		}),
		temporal.ForServices(temporal.DefaultServices), temporal.WithStaticHosts(hosts),
		temporal.WithLogger(errorLogger(logs)), temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	)...)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting Temporal: %w", err)
	}
	return &Server{Server: server, Address: frontend}, nil
}

// tuning trades a shared cluster's defences for the latency of one owner on one machine.
var tuning = dc.StaticClient{
	dc.EnableActivityEagerExecution.Key():        true,
	dc.MatchingNumTaskqueueReadPartitions.Key():  1,
	dc.MatchingNumTaskqueueWritePartitions.Key(): 1,
	dc.TransferProcessorMaxPollRPS.Key():         1000,
	dc.TimerProcessorMaxPollRPS.Key():            25,
	dc.WorkflowIdReuseMinimalInterval.Key():      0,

	// Temporal would have 512 workers for each, which take turns, so that each must grow its stack anew. But a swarm's
	// batch of starts can keep 128 waiting for its lock, and other work must get past them.
	dc.TransferProcessorSchedulerWorkerCount.Key():               160,
	dc.TimerProcessorSchedulerWorkerCount.Key():                  32,
	dc.VisibilityProcessorSchedulerWorkerCount.Key():             8,
	dc.ReplicationProcessorSchedulerWorkerCount.Key():            1,
	dc.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,

	// A queue goes through the tasks that it tracks whenever new ones come, and forgets the finished ones only at this
	// interval. At Temporal's 30 s, a long swarm leaves it thousands.
	dc.TransferProcessorUpdateAckInterval.Key():   3 * time.Second,
	dc.VisibilityProcessorUpdateAckInterval.Key(): 3 * time.Second,

	// These judge the health of a database for other servers' sake, at a cost to each request.
	dc.PersistenceHealthSignalMetricsEnabled.Key():     false,
	dc.PersistenceHealthSignalAggregationEnabled.Key(): false,
	dc.HistoryHealthSignalMetricsEnabled.Key():         false,
	// Otherwise deleting a run that has just closed takes half a minute. Its parent has the result by then.
	dc.TransferProcessorEnsureCloseBeforeDelete.Key(): false,

	// Cancellation is pushed to an activity, rather than found at its next heartbeat.
	dc.EnableCancelActivityWorkerCommand.Key(): true,
	dc.WorkerCommandsEnabled.Key():             true,

	// Short runs replay quickly after a crash, and a bounded cache keeps a long swarm small.
	dc.HistoryCountSuggestContinueAsNew.Key(): 2000,
	dc.HistoryCacheHostLevelMaxSize.Key():     1200,

	// A swarm starts its agents one at a time, under its lock. On a busy engine they should queue for it, not back off.
	dc.HistoryCacheNonUserContextLockTimeout.Key(): 2500 * time.Millisecond,

	// After a crash, no Schedule waits long for the worker that it had.
	dc.WorkerPerNamespaceWorkerOptions.Key(): worker.Options{StickyScheduleToStartTimeout: time.Second},

	dc.SchedulerNamespaceStartWorkflowRPS.Key():           float64(unlimited),
	dc.FrontendRPS.Key():                                  unlimited,
	dc.FrontendMaxNamespaceRPSPerInstance.Key():           unlimited,
	dc.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): unlimited,
	dc.HistoryRPS.Key():                                   unlimited,
	dc.MatchingRPS.Key():                                  unlimited,
	dc.HistoryPersistenceMaxQPS.Key():                     unlimited,
	dc.MatchingPersistenceMaxQPS.Key():                    unlimited,
}

const unlimited = 100_000

func mutualTLS(identity string) config.RootTLS {
	client := config.ClientTLS{ServerName: engine.ServerName, RootCAFiles: []string{identity}}
	group := config.GroupTLS{Client: client, Server: config.ServerTLS{
		CertFile: identity, KeyFile: identity, ClientCAFiles: []string{identity}, RequireClientAuth: true,
	}}
	return config.RootTLS{
		Internode: group, Frontend: group,
		SystemWorker: config.WorkerTLS{CertFile: identity, KeyFile: identity, Client: client},
	}
}

func errorLogger(logs io.Writer) log.Logger {
	format := zap.NewProductionEncoderConfig()
	format.TimeKey = "time"
	format.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	return log.NewZapLogger(
		zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.AddSync(logs), zap.ErrorLevel)))
}

// reservePorts picks ports that the system will give to no other program before Temporal has bound them.
func reservePorts(count int) []int {
	ports := make([]int, count)
	for i := range ports {
		ports[i] = freeport.MustGetFreePort()
	}
	return ports
}
