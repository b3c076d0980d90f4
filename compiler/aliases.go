package compiler

import (
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// These were released here, and are defined in package admit.
type (
	Admitter  = admit.Admitter
	Request   = admit.Request
	Result    = admit.Result
	Verdict   = admit.Verdict
	Audit     = admit.Audit
	Failure   = admit.Failure
	NotJudged = admit.NotJudged
	Drift     = admit.Drift
	Change    = admit.Change
)

// The verdicts of package admit.
const (
	Allowed = admit.Allowed
	Warned  = admit.Warned
	Denied  = admit.Denied
)

// ErrNoUser is admit.ErrNoUser.
var ErrNoUser = admit.ErrNoUser

// NewAdmitter is admit.New.
func NewAdmitter(program *ir.Program, catalog *kube.Catalog) (*Admitter, error) {
	return admit.New(program, catalog)
}
