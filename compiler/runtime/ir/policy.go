package ir

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Policy judges the mutated object. A spec that also covers the scale
// subresource becomes two of one name, the second with On = [Scale].
//
// It is judged in this order, and no further once the outcome is known: Kinds,
// On and Operations; Match without When; the Exceptions for the whole object;
// Unchanged; Match.When; each check; AllowViolating. An expression that fails, other than an
// Exception's, is a violation.
type Policy struct {
	Name        string   `json:"name"`
	Description string   `json:"-"`
	Severity    Severity `json:"severity,omitempty"`
	// Action is set, in place of Severity, for a Gatekeeper constraint that does
	// the same in every namespace.
	Action Action `json:"action,omitempty"`
	// Generated marks a policy that no spec states: the compiler adds it to guard
	// an Exception or the breaking of the glass.
	Generated bool   `json:"-"`
	Kinds     []Kind `json:"kinds"`
	// On lists what is covered. EphemeralContainers and Resize apply to Pods only,
	// and subresources to UPDATE only, but for those of PodRequests, which have a kind
	// and an operation of their own. On Scale, the object is a Scale, and Kinds
	// names what is scaled.
	On         []string    `json:"on"`
	Operations []Operation `json:"operations"`
	Match      Match       `json:"match"`
	Exceptions []Exception `json:"exceptions,omitempty"`
	Inventory  []Source    `json:"inventory,omitempty"`
	// Variables are evaluated on first use. Each sees those before it, and no
	// item. Any of the policy's expressions may use them.
	Variables []Variable `json:"variables,omitempty"`
	// Unchanged, if set and true, lets an UPDATE through. It cannot fail.
	Unchanged *Expr   `json:"unchanged,omitempty"`
	Checks    []Check `json:"checks"`
	// AllowViolating lets an UPDATE through, other than on EphemeralContainers, if the
	// stored object matches, no Exception covers it, and it has an item that no Excuse
	// covers and whose check's Met is false. All see the stored object as VarObject.
	AllowViolating bool `json:"allowViolating,omitempty"`
	// IgnoreFailures makes a failing expression no violation: its item is then
	// no offender, and a failing Match.When matches nothing.
	IgnoreFailures bool `json:"ignoreFailures,omitempty"`
	// FastPath changes no outcome, and a back end may ignore it.
	FastPath FastPath `json:"-"`
}

// FastPath has cheap conditions under which a policy passes a CREATE or UPDATE of the main resource. Neither
// can fail, nor reads the namespace or the authorizer. One that is nil is never true.
type FastPath struct {
	// Untouched implies Unchanged. It compares whole fields, without a loop.
	Untouched *Expr
	// Compliant implies that Match.When is false, or that no check finds an offender. Its cost grows only
	// with the lists that its all and exists macros run over, since it is false for a string beyond MaxFastText.
	Compliant *Expr
}

// MaxFastText is the length up to which FastPath reads through a string.
const MaxFastText = 256

// Variable is a named expression.
type Variable struct {
	Name string `json:"name"`
	Expr Expr   `json:"expr"`
}

// Check finds offenders: each item, or else the object, that no Excuse covers
// and for which When holds and Require does not.
type Check struct {
	// Index is the place of the check in its spec, from 0.
	Index int `json:"index"`
	// On is the part of the policy's On where this check is judged.
	On []string `json:"on"`
	// Loops are nested, outermost first. Each gives a list and cannot fail, and
	// sees the item of the one before. The other expressions see the last one's.
	Loops   []Expr   `json:"loops,omitempty"`
	Excuses []Excuse `json:"excuses,omitempty"`
	When    *Expr    `json:"when,omitempty"`
	Require *Expr    `json:"require,omitempty"`
	// Message is a string. If it fails, the offender is still one, and the text
	// still has the policy's severity and name.
	Message Value `json:"message,omitzero"`
	// Violations stands in for Require and Message. It gives a list of messages,
	// one for each offender.
	Violations *Expr `json:"violations,omitempty"`
	// Met is set under AllowViolating. It is true for an item that is no offender, and
	// false where When or the verdict would fail, as far as that can be foreseen.
	Met *Expr `json:"met,omitempty"`
}

// Severity is how grave a violation is.
type Severity string

// The severities, from the least grave.
const (
	Low    Severity = "LOW"
	Medium Severity = "MED"
	High   Severity = "HIGH"
)

// Action is what a violation leads to. Each is also audited.
type Action string

// The actions, from the mildest.
const (
	Audit Action = "audit"
	Warn  Action = "warn"
	Deny  Action = "deny"
)

// DenyLevel is how much is blocked.
type DenyLevel string

// The deny levels, from the most lenient.
const (
	DenyOff    DenyLevel = "OFF"
	DenyLow    DenyLevel = "LOW"
	DenyMedium DenyLevel = "MED"
	DenyHigh   DenyLevel = "HIGH"
)

// Action says what a violation of that severity leads to at this level.
func (l DenyLevel) Action(severity Severity) Action {
	if l == DenyHigh || (l == DenyMedium && severity != Low) || (l == DenyLow && severity == High) {
		return Deny
	}
	return Warn
}

// Levels gives each namespace its deny level: that of the first override that
// matches, else Default. A Namespace is judged by its own name and labels;
// other cluster-scoped objects get Default.
type Levels struct {
	Default   DenyLevel  `json:"default,omitempty"`
	Overrides []Override `json:"overrides,omitempty"`
}

// Override matches the namespaces for which all its given fields hold.
type Override struct {
	Namespaces        []Glob                `json:"namespaces,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	Level             DenyLevel             `json:"level"`
}

// The annotation that takes an object out of every rule, and the generated policies
// that say who may set it and that audit each use.
const (
	BreakGlassAnnotation = "admitc.dev/break-glass"
	BreakGlassGuard      = "break-glass.admitc.dev"
	BreakGlassAudit      = "broken-glass.admitc.dev"
)
