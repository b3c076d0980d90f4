package spec

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
)

// Match selects the objects that a Mutation, Policy or Exception applies to.
type Match struct {
	Pos               diag.Pos
	Kinds             []Text                `spec:"kinds"`
	Names             []Text                `spec:"names"`
	Namespaces        []Text                `spec:"namespaces"`
	ExcludeNamespaces []Text                `spec:"excludeNamespaces"`
	LabelSelector     *metav1.LabelSelector `spec:"labelSelector"`
	NamespaceSelector *metav1.LabelSelector `spec:"namespaceSelector"`
	When              Text                  `spec:"when"`
	Operations        []Text                `spec:"operations" enum:"CREATE,UPDATE,DELETE,CONNECT"`
	// Subresources are judged as well as the resource itself.
	Subresources []Text `spec:"subresources" enum:"status"`
	Scope        Text   `spec:"scope" enum:"Namespaced,Cluster"`
}

// Variable is a named CEL expression.
type Variable struct {
	Name       Text `spec:"name,required"`
	Expression Text `spec:"expression,required"`
}

// Mutation changes the objects that it matches.
type Mutation struct {
	Name        Text
	Description Text              `spec:"description"`
	Match       Match             `spec:"match,required"`
	After       []Text            `spec:"after"`
	OnUpdate    Text              `spec:"onUpdate" enum:"Keep,IfChanged,Always,Never"`
	Params      *Value            `spec:"params,map"`
	Variables   []Variable        `spec:"variables"`
	Inventory   []InventorySource `spec:"inventory"`
	Steps       []Step            `spec:"steps,required"`
	Semantics   Semantics
	// Gatekeeper asks for the Semantics of Gatekeeper's front end.
	Gatekeeper bool
}

// Step has one of the six verbs, whose text is the path.
type Step struct {
	Pos     diag.Pos
	Set     Text `spec:"set"`
	Default Text `spec:"default"`
	Merge   Text `spec:"merge"`
	Add     Text `spec:"add"`
	Remove  Text `spec:"remove"`
	Image   Text `spec:"image"`

	Value  *Value `spec:"value"`
	Values *Value `spec:"values"`
	// Position says where the items go that the step adds to a list.
	Position Text `spec:"position" enum:"First,Last"`

	Registry   Text   `spec:"registry"`
	Repository Text   `spec:"repository"`
	Tag        Text   `spec:"tag"`
	Digest     Text   `spec:"digest"`
	From       []Text `spec:"from"`
	// AsWritten is Gatekeeper's rewriting: see ir.Image.
	AsWritten bool `spec:"asWritten"`

	When     Text `spec:"when"`
	OnUpdate Text `spec:"onUpdate" enum:"Keep,IfChanged,Always,Never"`

	// Walked, with Semantics.SelectorsCreate, is how many of the path's list selectors
	// only select. Those after them create the item that they do not find.
	Walked int
}

// Policy judges the objects that it matches.
type Policy struct {
	Name        Text
	Description Text `spec:"description"`
	// A Policy has a Severity, or an Action that holds whatever the deny level.
	Severity Text  `spec:"severity" enum:"LOW,MED=MEDIUM,HIGH"`
	Action   Text  `spec:"action" enum:"deny,warn,audit"`
	Match    Match `spec:"match,required"`
	Existing Text  `spec:"existing" enum:"Allow,AllowViolating,Deny"`
	Children Text  `spec:"children" enum:"Judge,Trust"`
	// FailurePolicy says whether an expression that fails is a violation.
	FailurePolicy Text              `spec:"failurePolicy" enum:"Fail,Ignore"`
	Params        *Value            `spec:"params,map"`
	Variables     []Variable        `spec:"variables"`
	Inventory     []InventorySource `spec:"inventory"`
	Checks        []Check           `spec:"checks,required"`
	// Untyped CEL is not held to the kinds' schemas, nor to the fields of Params.
	Untyped   bool `spec:"untyped"`
	Semantics Semantics
	// Gatekeeper asks for the Semantics of Gatekeeper's front end.
	Gatekeeper bool
}

// Check has Require and Message, or else Violations.
type Check struct {
	Pos     diag.Pos
	ForEach Text   `spec:"forEach"`
	When    Text   `spec:"when"`
	Require Text   `spec:"require"`
	Message *Value `spec:"message"`
	// Violations is CEL that gives a list of messages, one for each offender.
	Violations Text `spec:"violations"`
}

// Exception excuses some objects, or some of their items, from named rules.
type Exception struct {
	Name      Text
	Policies  []Text `spec:"policies"`
	Mutations []Text `spec:"mutations"`
	Match     Match  `spec:"match,required"`
	Items     Text   `spec:"items"`
	Reason    Text   `spec:"reason,required"`
	// Expires is a date, YYYY-MM-DD.
	Expires Text `spec:"expires"`
	// Environments, if given, are the only ones in which it holds, with those that extend them.
	Environments []Text `spec:"environments"`
}

// Provider is a service that answers lookups.
type Provider struct {
	Name           Text
	URL            string
	CABundle       string // PEM
	TimeoutSeconds int
}

// Strings returns the texts' values.
func Strings[S ~string](texts []Text) (values []S) {
	for _, text := range texts {
		values = append(values, S(text.Value))
	}
	return values
}
