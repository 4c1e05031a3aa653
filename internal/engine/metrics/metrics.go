// Package metrics counts a worker's work for Prometheus.
package metrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/model/limiter"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Metrics is one worker's. The gauges are read only when they are asked for.
type Metrics struct {
	tokens, cost, cacheHits, limited *prometheus.CounterVec
	abandoned                        prometheus.Counter
	latency                          *prometheus.HistogramVec
	registry                         *prometheus.Registry
}

// New counts for a worker, whose workflows are on the first of the queues.
// approvals counts the calls that wait for a person.
func New(client runs.Client, limiters *limiter.Set, approvals func() (int, error), queues ...string) *Metrics {
	m := &Metrics{
		cost: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "skep_cost_total",
			Help: "Money spent: in USD by the catalogue's prices, or in the currency of the config's."}, []string{"model", "currency"}),
		cacheHits: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "skep_model_cache_hits_total",
			Help: "Answered calls of whose input the provider's cache served some."}, []string{"model"}),
		abandoned: prometheus.NewCounter(prometheus.CounterOpts{Name: "skep_model_abandoned_total",
			Help: "Calls that may have been billed and gave no reply, as after a stop, a timeout or a crash."}),
		tokens: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "skep_tokens_total",
			Help: "Tokens used; the cached ones are also input."}, []string{"model", "kind"}),
		limited: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "skep_model_rate_limited_total",
			Help: "Calls that met a 429."}, []string{"model"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "skep_model_latency_seconds", Help: "Length of the calls that were answered.",
			Buckets: prometheus.ExponentialBuckets(0.25, 2, 12),
		}, []string{"model"}),
		registry: prometheus.NewRegistry(),
	}
	m.registry.MustRegister(m.tokens, m.cost, m.cacheHits, m.abandoned, m.limited, m.latency,
		gauges{client, limiters, approvals, queues})
	return m
}

// Spent counts what a call has used, whether it gave a reply or not.
func (m *Metrics) Spent(model string, usage wire.Usage) {
	for kind, tokens := range map[string]int{
		"input": usage.Input, "cached": usage.Cached, "cache_write": usage.CacheWrite, "output": usage.Output,
	} {
		m.tokens.WithLabelValues(model, kind).Add(float64(max(tokens, 0)))
	}
	m.cost.WithLabelValues(model, string(skeptype.USD)).Add(max(usage.Dollars, 0))
	if usage.Cost > 0 {
		m.cost.WithLabelValues(model, "configured").Add(usage.Cost)
	}
}

// Abandoned counts a call that may have been billed, and gave no reply.
func (m *Metrics) Abandoned() { m.abandoned.Inc() }

// Replied counts a call that was answered.
func (m *Metrics) Replied(model string, usage wire.Usage, took time.Duration) {
	// These show as zero until they first count, so that a rate sees their first rise.
	m.limited.WithLabelValues(model).Add(0)
	m.cacheHits.WithLabelValues(model).Add(float64(min(max(usage.Cached, 0), 1)))
	m.latency.WithLabelValues(model).Observe(took.Seconds())
}

// RateLimited counts a 429.
func (m *Metrics) RateLimited(model string) { m.limited.WithLabelValues(model).Inc() }

// Serve answers at /metrics until ctx ends, and returns the address that it listens on.
func (m *Metrics) Serve(ctx context.Context, address string) (net.Addr, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving metrics: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	go func() { _ = (&http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	return listener.Addr(), nil
}

var (
	agents = prometheus.NewDesc("skep_agents", "Runs of agents on this worker's queue, by state.",
		[]string{"state"}, nil)
	backlog = prometheus.NewDesc("skep_queue_depth", "Activities that wait for a worker.", []string{"queue"}, nil)
	width   = prometheus.NewDesc("skep_limiter_width", "Calls that may be in flight; 0 for no limit.",
		[]string{"endpoint"}, nil)
	queued = prometheus.NewDesc("skep_limiter_queued", "Calls that wait for their turn.", []string{"endpoint"}, nil)
	asking = prometheus.NewDesc("skep_approvals_open", "Calls that wait for a person, in all the home or cluster.", nil, nil)
)

type gauges struct {
	runs      runs.Client
	limiters  *limiter.Set
	approvals func() (int, error)
	queues    []string
}

func (gauges) Describe(all chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{agents, backlog, width, queued, asking} {
		all <- gauge
	}
}

func (g gauges) Collect(all chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	set := func(gauge *prometheus.Desc, label string, value int64) {
		all <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, float64(value), label)
	}
	if open, err := g.approvals(); err == nil {
		all <- prometheus.MustNewConstMetric(asking, prometheus.GaugeValue, float64(open))
	}
	for endpoint, state := range g.limiters.All {
		set(width, endpoint, int64(state.Width))
		set(queued, endpoint, int64(state.Queued))
	}
	for _, queue := range g.queues {
		if state, err := g.runs.Queue(ctx, queue, enums.TASK_QUEUE_TYPE_ACTIVITY); err == nil {
			set(backlog, queue, state.Backlog)
		}
	}
	for _, state := range []skeptype.Status{
		skeptype.Running, skeptype.Waiting, skeptype.Completed, skeptype.Failed, skeptype.TimedOut, skeptype.Aborted,
	} {
		query := fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s' AND %s = '%s'", wire.KindAgent, g.queues[0],
			wire.AttrState.GetName(), state)
		if !state.Ended() {
			query += " AND " + runs.QueryOpen
		}
		if counted, err := g.runs.Temporal.CountWorkflow(ctx,
			&workflowservice.CountWorkflowExecutionsRequest{Query: query}); err == nil {
			set(agents, string(state), counted.GetCount())
		}
	}
}
