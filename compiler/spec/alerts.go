package spec

import "admitc.dev/admitc/compiler/diag"

// Alerts asks for a PrometheusRule over the API server's policy metrics.
type Alerts struct {
	Pos       diag.Pos
	Namespace Text `spec:"namespace"`
}
