package spec

// Compile configures the KRM function.
type Compile struct {
	// Paths are found from the function's working directory.
	Paths       []Text `spec:"paths"`
	Environment Text   `spec:"environment"`
	Mode        Text   `spec:"mode" enum:"Generate,Admit"`
	// Now pins the day on which Exceptions are judged, as YYYY-MM-DD.
	Now Text `spec:"now"`

	// The rest describes the requests under Admit.
	User   string   `spec:"user"`
	Groups []string `spec:"groups"`
	// NamespaceLabels are for the namespaces that are not among the items.
	NamespaceLabels map[string]string `spec:"namespaceLabels"`
}
