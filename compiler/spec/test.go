package spec

import "admitc.dev/admitc/compiler/diag"

// Test holds requests, each with the answer that the specs must give.
type Test struct {
	Name Text
	// Environment is for the cases that name none.
	Environment Text `spec:"environment"`
	// Rules, if given, are the only Policies and Mutations that the cases meet.
	Rules []Text `spec:"rules"`
	// Inventory lists stored objects for all of the cases.
	Inventory []Value    `spec:"inventory,literal"`
	Cases     []TestCase `spec:"cases,required"`
}

// TestCase is one request. Files are found from the folder of the Test's own.
type TestCase struct {
	Pos         diag.Pos
	Name        Text `spec:"name,required"`
	Environment Text `spec:"environment"`

	Object        *Value `spec:"object,map,literal"`
	ObjectFile    Text   `spec:"objectFile"`
	OldObject     *Value `spec:"oldObject,map,literal"`
	OldObjectFile Text   `spec:"oldObjectFile"`
	// Delete asks to delete the object, rather than to create or update it.
	Delete *bool `spec:"delete"`

	User                 Text            `spec:"user"`
	Groups               []Text          `spec:"groups"`
	NamespaceLabels      map[string]Text `spec:"namespaceLabels"`
	NamespaceAnnotations map[string]Text `spec:"namespaceAnnotations"`
	// Inventory and InventoryFiles add to the Test's stored objects.
	Inventory      []Value `spec:"inventory,literal"`
	InventoryFiles []Text  `spec:"inventoryFiles"`
	// Authorizer is the answer to every question that a rule asks it.
	Authorizer  Text  `spec:"authorizer" enum:"allow,deny"`
	Subresource Text  `spec:"subresource" enum:"status"`
	NoDefaults  *bool `spec:"noDefaults"`

	Expect Expectation `spec:"expect,required"`
}

// Expectation is what a case asserts. A list that is not given is nil and
// asserts nothing; [] asserts that there are none.
type Expectation struct {
	Pos diag.Pos
	// Verdict tells an object that is allowed in silence from one that is warned about.
	Verdict Text `spec:"verdict" enum:"allowed,warned,denied"`
	// Violations must name every policy that is violated.
	Violations []ExpectedViolation `spec:"violations"`
	// Mutations are all those that change the object, in any order.
	Mutations []Text `spec:"mutations"`
	// Object is a part of the mutated object. Maps may hold more, lists match
	// item by item, and null means absent.
	Object *Value `spec:"object,map,literal"`
	// Error is a part of the text with which a mutation fails.
	Error Text `spec:"error"`
}

// ExpectedViolation holds for a violation that has all the fields given.
type ExpectedViolation struct {
	Pos      diag.Pos
	Policy   Text `spec:"policy,required"`
	Severity Text `spec:"severity" enum:"LOW,MED=MEDIUM,HIGH"`
	Action   Text `spec:"action" enum:"deny,warn,audit"`
	// Message is a part of the text.
	Message Text `spec:"message"`
}
