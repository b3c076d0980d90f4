package spec

import "admitc.dev/admitc/compiler/diag"

// Value is JSON with places, in which parts may be computed. At most one field
// beside Pos is set; none means null.
type Value struct {
	Pos diag.Pos
	// Scalar is a string, bool, int64 or float64.
	Scalar any
	CEL    *Text
	Lookup *Lookup
	// Map and List are empty, not nil, for {} and [].
	Map  []Entry
	List []Value
}

// Entry is one field of a map.
type Entry struct {
	Key   Text
	Value Value
}

// Lookup is a value written {$lookup: {…}}, which a Provider supplies.
type Lookup struct {
	Provider Text `spec:"provider,required"`
	// Key is CEL.
	Key           Text `spec:"key,required"`
	FailurePolicy Text `spec:"failurePolicy" enum:"Fail,Ignore,UseDefault"`
	Default       Text `spec:"default"`
}
