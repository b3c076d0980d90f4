package kube

import (
	"fmt"
	"regexp"
	"strconv"
)

// A Version is a Kubernetes minor release: 30 is v1.30.
type Version int

const (
	// Oldest is the first version that serves ValidatingAdmissionPolicy as v1.
	Oldest Version = 30
	// Newest is the last version that the tables describe. Later ones are taken to be like it.
	Newest Version = 37
)

var versionSyntax = regexp.MustCompile(`^v?1\.(\d{1,4})(\.\d+)?([-+].*)?$`)

// ParseVersion reads "v1.34", "1.30" or "v1.34.3-gke.1". A version before Oldest is an error.
func ParseVersion(text string) (Version, error) {
	parts := versionSyntax.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a Kubernetes version such as v1.34", text)
	}
	minor, _ := strconv.Atoi(parts[1])  // The syntax admits only short numbers.
	if text == "1.3" || text == "1.4" { // kustomize has read it as a number
		return 0, fmt.Errorf("%s is no supported Kubernetes version; if you wrote %[1]s0, write v%[1]s0", text)
	}
	if Version(minor) < Oldest {
		return 0, fmt.Errorf("%s is older than %s, the oldest supported Kubernetes version", text, Oldest)
	}
	return Version(minor), nil
}

func (v Version) String() string { return "v1." + strconv.Itoa(int(v)) }

// Features says what an API server can do.
type Features struct {
	// MutatingPolicyVersion is the API version of MutatingAdmissionPolicy, or "" before it reached beta.
	MutatingPolicyVersion string
	// MutatingPolicyByDefault says that MutatingAdmissionPolicy needs no feature gate.
	MutatingPolicyByDefault bool
	// PodResize says that pods/resize is served by default.
	PodResize bool
}

// Features returns what a server of this version can do.
func (v Version) Features() Features {
	f := Features{PodResize: v >= 33, MutatingPolicyByDefault: v >= 36}
	switch {
	case v >= 36:
		f.MutatingPolicyVersion = "v1"
	case v >= 34:
		f.MutatingPolicyVersion = "v1beta1"
	}
	return f
}
