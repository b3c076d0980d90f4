// Package ir says what a compiled set of specs is. The evaluator runs it, the
// prover reasons about it and the back ends lower it; the comments on these
// types are the meaning that all three share.
//
// Whatever comes from a schema or from onUpdate is already worked in, so that
// nothing here needs a table. There are no source positions, so a comment in a
// spec never changes a bundle's digest.
package ir

// Program is everything that decides a request.
type Program struct {
	// Mutations run in this order, once each: one pass.
	Mutations []Mutation `json:"mutations,omitempty"`
	// Unmutated are the requests for which there is no pass, judged on the request
	// as it comes. The API server judges them for the webhook, so no bundle has any.
	Unmutated []Exception `json:"unmutated,omitempty"`
	// RecordMutations hides RecordAnnotation from the pass, in the stored object too, and a map
	// that holds nothing else. If the pass changes the object of a CREATE, the annotation becomes
	// the sorted union, joined by commas, of the names that it held and those of the mutations
	// that changed something. Otherwise it stays as it came. No Expr can tell that it is there.
	RecordMutations bool `json:"recordMutations,omitempty"`
	// Policies judge the result, and are sorted by name.
	Policies  []Policy   `json:"policies,omitempty"`
	Levels    Levels     `json:"levels,omitzero"`
	Providers []Provider `json:"providers,omitempty"`
}

// Operation is an admission request's verb.
type Operation string

// The operations that a rule can match.
const (
	Create  Operation = "CREATE"
	Update  Operation = "UPDATE"
	Delete  Operation = "DELETE"
	Connect Operation = "CONNECT"
)

// The parts of a resource that a rule can cover.
const (
	MainResource        = ""
	EphemeralContainers = "ephemeralcontainers"
	Resize              = "resize"
	Scale               = "scale"
	Status              = "status"

	// These are the subresources of PodRequests.
	Attach      = "attach"
	Binding     = "binding"
	Eviction    = "eviction"
	Exec        = "exec"
	PortForward = "portforward"
)

// Provider is a service that answers external data lookups.
type Provider struct {
	Name           string `json:"name"`
	URL            string `json:"url"`
	CABundle       string `json:"caBundle"` // PEM
	TimeoutSeconds int    `json:"timeoutSeconds"`
}
