package spec

import "admitc.dev/admitc/compiler/diag"

// Audit asks for a CronJob that keeps PolicyReports up to date.
type Audit struct {
	Pos      diag.Pos
	Schedule Text `spec:"schedule,required"`
	// Image holds admitc, and not admitc-webhook.
	Image  Text `spec:"image,required"`
	Memory Text `spec:"memory"`
}

// Check returns what an API server would refuse of the Pod.
func (a *Audit) Check() (found diag.List) {
	if err := checkImageName(a.Image.Value); err != nil {
		found.Errorf(diag.Spec, a.Image.Pos, "audit.image %v", err)
	}
	if err := checkQuantityFrom("64Mi")(a.Memory.Value); err != nil && a.Memory.Given() {
		found.Errorf(diag.Spec, a.Memory.Pos, "audit.memory %v", err)
	}
	return found
}
