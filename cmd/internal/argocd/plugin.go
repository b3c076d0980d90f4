// Package argocd holds what admitc knows of Argo CD: how a plugin is called, and how
// an Application is told to overlook a field.
package argocd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// Call is what Argo CD asks of the plugin.
type Call struct {
	Environment string
	// Paths lie within the working directory.
	Paths []string
	// Cluster is nil if Argo CD does not describe the destination.
	Cluster *compiler.Cluster
}

type parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string"`
	Array  []string          `json:"array"`
	Map    map[string]string `json:"map"`
}

// ReadCall reads the plugin's environment variables.
func ReadCall(getenv func(string) string) (Call, error) {
	call := Call{Environment: getenv("ARGOCD_ENV_ENVIRONMENT")}
	var parameters []parameter
	if err := json.Unmarshal([]byte(cmp.Or(getenv("ARGOCD_APP_PARAMETERS"), "null")), &parameters); err != nil {
		return call, fmt.Errorf("ARGOCD_APP_PARAMETERS is no JSON list of parameters: %w", err)
	}
	for _, given := range parameters {
		if err := call.set(given); err != nil {
			return call, err
		}
	}
	if len(call.Paths) == 0 {
		call.Paths = []string{"."}
	}
	var err error
	call.Cluster, err = readCluster(getenv("KUBE_VERSION"), getenv("KUBE_API_VERSIONS"))
	return call, err
}

func (c *Call) set(given parameter) error {
	switch {
	case given.Name == "environment" && given.Array == nil && given.Map == nil:
		c.Environment = given.String
	case given.Name == "paths" && given.String == "" && given.Map == nil:
		for _, path := range given.Array {
			// The sidecar serves other teams' repositories too.
			if !filepath.IsLocal(path) || path == "-" {
				return fmt.Errorf("the path %q is not within the Application's folder", path)
			}
		}
		c.Paths = given.Array
	default:
		return fmt.Errorf("bad plugin parameter %q: there are environment, a string, and paths, an array%s",
			given.Name, diag.DidYouMean(given.Name, []string{"environment", "paths"}))
	}
	return nil
}

// serverVersion matches 1.34, v1.34.3-eks-1 and 1.34+.
var serverVersion = regexp.MustCompile(`^v?1\.(\d{1,4})(\D|$)`)

func readCluster(version, apiVersions string) (*compiler.Cluster, error) {
	if version == "" {
		return nil, nil
	}
	match := serverVersion.FindStringSubmatch(version)
	if match == nil {
		return nil, fmt.Errorf("KUBE_VERSION %q is no Kubernetes version", version)
	}
	minor, _ := strconv.Atoi(match[1]) // a few digits
	cluster := &compiler.Cluster{Version: kube.Version(minor)}
	if cluster.Version < kube.Oldest {
		return nil, fmt.Errorf("the cluster runs Kubernetes %s, and admitc's output needs %s or later", cluster.Version, kube.Oldest)
	}
	if features := cluster.Version.Features(); apiVersions == "" && features.MutatingPolicyByDefault {
		cluster.MutatingPolicyVersion = features.MutatingPolicyVersion
	}
	served := strings.FieldsFunc(apiVersions, func(r rune) bool { return r == ',' || r == ' ' })
	for _, candidate := range []string{"v1beta1", "v1"} {
		if slices.Contains(served, "admissionregistration.k8s.io/"+candidate+"/MutatingAdmissionPolicy") {
			cluster.MutatingPolicyVersion = candidate
		}
	}
	return cluster, nil
}

// Claims reports whether the sources are a folder of specs. Argo CD prunes what a
// plugin leaves out, so unless the Application names an Environment, a folder that
// has other things to deploy at its top is left to others. Naming one is not enough
// alone, since other plugins read a variable of that name too.
func (c Call) Claims(sources []spec.Source) bool {
	hasSpec := false
	for _, source := range sources {
		documents, _ := spec.Documents(source)
		// By its text too, so that a broken spec is claimed, and its errors are shown.
		hasSpec = hasSpec || bytes.Contains(source.Content, []byte(spec.APIVersion)) || slices.ContainsFunc(documents, isGatekeepers)
		if c.Environment == "" && filepath.Dir(source.Name) == "." && slices.ContainsFunc(documents, func(d spec.Document) bool {
			return d.Kind == "Compile" || !compiler.IsSpec(d) && d.Kind != "CustomResourceDefinition"
		}) {
			return false
		}
	}
	return hasSpec
}

func isGatekeepers(d spec.Document) bool {
	return strings.HasSuffix(d.Group(), ".gatekeeper.sh") && compiler.IsSpec(d)
}
