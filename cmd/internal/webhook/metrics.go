package webhook

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// outcome is how a request ended.
type outcome string

const (
	unchanged outcome = "unchanged"
	patched   outcome = "patched"
	denied    outcome = "denied"  // a mutation failed, or a policy denied
	allowed   outcome = "allowed" // no policy denied
	refused   outcome = "refused" // not a review, or past a limit
	failed    outcome = "failed"  // no decision, so the webhook's failurePolicy applies
)

// metrics has every series from the start, so that rate() sees the first event.
type metrics struct {
	registry        *prometheus.Registry
	factory         promauto.Factory
	duration        prometheus.Histogram
	requests        map[outcome]prometheus.Counter
	changes, errors map[string]prometheus.Counter
	violations      map[string]*prometheus.CounterVec // by policy, and then by action
}

func newMetrics(program *ir.Program, digest string) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.factory = promauto.With(m.registry)
	m.factory.NewGauge(prometheus.GaugeOpts{
		Name: "admitc_webhook_bundle_info", Help: "The bundle being served.", ConstLabels: prometheus.Labels{"digest": digest},
	}).Set(1)
	m.duration = m.factory.NewHistogram(prometheus.HistogramOpts{
		Name: "admitc_webhook_request_duration_seconds", Help: "Time from a request's headers to its response.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .5, 2.5, 10},
	})
	names := make([]string, len(program.Mutations))
	for i, mutation := range program.Mutations {
		names[i] = mutation.Name
	}
	m.requests = counters(m.factory, "admitc_webhook_requests_total", "Requests, by how they ended.",
		"outcome", []outcome{unchanged, patched, allowed, denied, refused, failed})
	m.changes = counters(m.factory, "admitc_webhook_mutation_changes_total", "Requests that a mutation changed.", "mutation", names)
	m.errors = counters(m.factory, "admitc_webhook_mutation_errors_total", "Requests on which a mutation failed.", "mutation", names)
	violations := m.factory.NewCounterVec(prometheus.CounterOpts{
		Name: "admitc_webhook_policy_violations_total", Help: "Requests that violated a policy, by what that led to.",
	}, []string{"policy", "severity", "action"})
	m.violations = map[string]*prometheus.CounterVec{}
	for _, policy := range program.Policies {
		m.violations[policy.Name] = violations.MustCurryWith(prometheus.Labels{"policy": policy.Name, "severity": string(policy.Severity)})
		for _, action := range []ir.Action{ir.Audit, ir.Warn, ir.Deny} {
			m.violations[policy.Name].WithLabelValues(string(action))
		}
	}
	return m
}

func counters[V ~string](factory promauto.Factory, name, help, label string, values []V) map[V]prometheus.Counter {
	vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	byValue := make(map[V]prometheus.Counter, len(values))
	for _, value := range values {
		byValue[value] = vector.WithLabelValues(string(value))
	}
	return byValue
}

func (m *metrics) watchExpiry(c *certificate) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "admitc_webhook_certificate_expiry_timestamp_seconds", Help: "When the certificate being served expires.",
	}, func() float64 { return float64(c.current.Load().Leaf.NotAfter.Unix()) })
}

func (m *metrics) watchInventory(v *inventory) {
	byKind := map[string][]*feed{}
	for _, f := range v.feeds {
		byKind[f.Kind.String()] = append(byKind[f.Kind.String()], f)
	}
	for kind, feeds := range byKind {
		labels := prometheus.Labels{"kind": kind}
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "admitc_webhook_inventory_objects", Help: "Objects that the inventory holds.", ConstLabels: labels,
		}, func() float64 { return float64(v.Size(feeds[0].Kind)) })
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "admitc_webhook_inventory_stale", Help: "1 while a watch of the kind is broken.", ConstLabels: labels,
		}, func() float64 {
			if slices.ContainsFunc(feeds, func(f *feed) bool { return !f.current.Load() }) {
				return 1
			}
			return 0
		})
	}
}

func (m *metrics) observe(d *decision) {
	m.requests[d.outcome].Inc()
	m.duration.Observe(d.duration.Seconds())
	for _, name := range d.changed {
		m.changes[name].Inc()
	}
	for policy, action := range d.violated() {
		m.violations[policy].WithLabelValues(string(action)).Inc()
	}
	if d.failure != nil {
		m.errors[d.failure.Mutation].Inc()
	}
}

func (m *metrics) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}
