package spec

import "admitc.dev/admitc/compiler/diag"

// Alerts asks for a PrometheusRule over the API server's policy metrics.
type Alerts struct {
	Pos       diag.Pos
	Namespace Text `spec:"namespace,required"`
	// Labels go on the PrometheusRule, for a Prometheus's ruleSelector.
	Labels map[string]Text `spec:"labels"`
	// Window is how long an alert keeps firing after the last violation, such as 10m.
	Window Text `spec:"window"`
	// MinSeverity leaves out the policies that are less grave.
	MinSeverity Text `spec:"minSeverity" enum:"LOW,MED=MEDIUM,HIGH"`
}
