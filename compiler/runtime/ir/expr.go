package ir

import "admitc.dev/admitc/compiler/celast"

// The names that an Expr can use. A spec's params, pod, containers and self have
// been rewritten in terms of these, and so have a mutation's variables.
const (
	VarObject    = "object"
	VarOldObject = "oldObject"
	VarRequest   = "request"
	VarNamespace = "namespaceObject"
	// VarItem is the innermost list item that a step or check walks, and
	// VarParent, in a step, the one around it.
	VarItem   = "item"
	VarParent = "parent"
	// VarVariables holds a Policy's Variables.
	VarVariables = "variables"
	// VarInventory has a list of objects for each Source of the rule.
	VarInventory = "inventory"
	// VarAuthorizer is that of a ValidatingAdmissionPolicy, and is not of type dyn.
	VarAuthorizer = "authorizer"
)

// The functions that Kubernetes does not have.
const (
	FuncLabelValue = "labelValue"
	// FuncImageRef gives a map of registry, repository, tag and digest, as Image reads them.
	FuncImageRef = "imageRef"
	// FuncSortedKeys gives the keys of a map in order. A mutation walks a map through it wherever the order can show.
	FuncSortedKeys = "sortedKeys"
	// FuncHaving, in inventory.having("NAME", {n: keys, …}), gives those objects of a
	// Source that have one of the keys at each of its indexes n. Keys is an optional that
	// holds a key, or lists of those; null and none stand for absent. If the map fails,
	// it gives all objects.
	FuncHaving = "having"
)

// Expr is CEL that compiles for the target version. Every name has type dyn and
// holds plain JSON, with whole numbers as int.
type Expr struct {
	// Source is the printed form, which a bundle keeps and the evaluator compiles.
	Source string `json:"cel"`
	tree   *celast.Node
	// Reads bounds what the result depends on, through variables too.
	Reads []Read `json:"-"`
	// Total is set where the expression is known never to fail.
	Total bool `json:"-"`
}

// NewExpr returns the expression of a tree, with nothing known about it yet.
func NewExpr(tree *celast.Node) *Expr { return &Expr{Source: tree.String(), tree: tree} }

// Tree returns the syntax that the expression was made from. One that has only a
// Source, as in a bundle, is parsed, and gives nil if that is not CEL.
func (e *Expr) Tree() *celast.Node {
	if e.tree != nil {
		return e.tree
	}
	tree, _ := celast.Parse(e.Source)
	return tree
}

// Read is one part of the request that an expression looks at.
type Read struct {
	// Root is VarObject, VarOldObject, VarRequest, VarNamespace, VarAuthorizer or
	// VarInventory, whose paths start with a Source's name. What is read through an
	// item is given by its whole path from the object.
	Root string
	Path Path
	// Shallow means presence alone, or, for a path that ends in a list's items,
	// how many there are. Otherwise the whole subtree is read.
	Shallow bool
	// Local is set for a read through VarItem or VarParent, which sees nothing
	// of the list's other items.
	Local bool
}

// Value is what an edit writes. Exactly one field is set; a part that has
// nothing computed in it is a Const. A computed value that is null, or is not
// plain JSON, is a failure.
type Value struct {
	// Const is JSON, with int64 and float64 for numbers, in the form that the
	// server stores where that is known. It is shared: copy before changing it.
	Const  any              `json:"const,omitempty"`
	Expr   *Expr            `json:"expr,omitempty"`
	Lookup *Lookup          `json:"lookup,omitempty"`
	Map    map[string]Value `json:"map,omitempty"`
	List   []Value          `json:"list,omitempty"`
}

// IsConst reports whether nothing in the value is computed.
func (v Value) IsConst() bool { return v.Const != nil }

// Walk visits the value and all its parts.
func (v Value) Walk(visit func(Value)) {
	visit(v)
	for _, part := range v.Map {
		part.Walk(visit)
	}
	for _, part := range v.List {
		part.Walk(visit)
	}
}

// Exprs returns the value's expressions, in no particular order.
func (v Value) Exprs() []*Expr {
	var exprs []*Expr
	v.Walk(func(part Value) {
		switch {
		case part.Expr != nil:
			exprs = append(exprs, part.Expr)
		case part.Lookup != nil:
			exprs = append(exprs, &part.Lookup.Key)
		}
	})
	return exprs
}

// Lookup is a string that a Provider gives for a key.
type Lookup struct {
	Provider  string        `json:"provider"`
	Key       Expr          `json:"key"`
	OnFailure LookupFailure `json:"onFailure"`
	Default   string        `json:"default,omitempty"`
}

// LookupFailure says what follows when a Provider gives no value.
type LookupFailure string

// Gatekeeper's three failure policies.
const (
	LookupFail       LookupFailure = "Fail"       // the request is denied
	LookupIgnore     LookupFailure = "Ignore"     // the step leaves this item alone
	LookupUseDefault LookupFailure = "UseDefault" // Default is the value
)
