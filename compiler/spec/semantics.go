package spec

// Semantics are the points on which another tool's rule can mean something else
// than admitc's own. Only a front end sets them.
type Semantics struct {
	// LiteralKinds: a kind without a group is of the core group, Workload is no
	// alias, and a kind that the target does not serve is no error.
	LiteralKinds bool
	// ClusterScopedToo: cluster-scoped objects pass the tests of namespaces.
	ClusterScopedToo bool
	// Untyped: CEL is not held to the kinds' schemas, and there is no advice on style.
	Untyped bool

	// MutationOperations: a Mutation's match may leave out CREATE or UPDATE.
	MutationOperations bool
	// SelectorsCreate: a selector after Step.Walked creates the item that it does not find.
	SelectorsCreate bool
	// WholeItems: add and remove compare whole items, even in a list with keys.
	WholeItems bool

	// VersionAsSent: a Policy sees the version that was sent, unless its kind names one.
	VersionAsSent bool
	// OldLabelsToo: a Policy's labelSelector also matches by the old object's labels.
	OldLabelsToo bool
	// WholePod: every check judges the whole Pod on the Pod's subresources.
	WholePod bool
	// ScaleByKind: a Policy judges scaling only if it matches autoscaling/Scale, and sees the Scale as it is.
	ScaleByKind bool
}
