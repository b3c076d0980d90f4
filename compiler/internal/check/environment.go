package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

const defaultWebhookNamespace = "admitc-system"

// ChooseEnvironment returns the Environment of that name or, without a name, the
// only one. If the set has none, the defaults apply.
func ChooseEnvironment(set *spec.Set, name string) (*spec.Environment, error) {
	names := mapped(set.Environments, func(e spec.Environment) string { return e.Name.Value })
	switch index := slices.Index(names, name); {
	case index >= 0:
		return &set.Environments[index], nil
	case set.IsBroken("Environment", name), name == "" && len(names) == 0:
		return &spec.Environment{}, nil
	case name == "" && len(names) == 1:
		return &set.Environments[0], nil
	case name == "":
		return nil, fmt.Errorf("there are several Environments; choose one of %s", strings.Join(names, ", "))
	case len(names) == 0:
		return nil, fmt.Errorf("there is no Environment %q, nor any other", name)
	}
	return nil, fmt.Errorf("there is no Environment %q; choose one of %s", name, strings.Join(names, ", "))
}

// ParseDenyLevel reads a deny level as a spec would.
func ParseDenyLevel(text string) (ir.DenyLevel, error) {
	switch level := ir.DenyLevel(strings.ToUpper(text)); level {
	case ir.DenyOff, ir.DenyLow, ir.DenyMedium, ir.DenyHigh:
		return level, nil
	case "MEDIUM":
		return ir.DenyMedium, nil
	}
	return "", fmt.Errorf("%q is no deny level; choose one of OFF, LOW, MED, HIGH", text)
}

func (c *checker) environment(options Options) {
	env, err := ChooseEnvironment(c.set, options.Environment)
	if err != nil {
		c.Errorf(diag.Spec, diag.Pos{}, "%v", err)
		env = &spec.Environment{}
	}
	c.Settings = Settings{
		Environment:       *env,
		Kubernetes:        Target(env, options.Cluster),
		Instance:          c.instance(env.Instance),
		ExcludeNamespaces: []ir.Glob{"kube-system"},
		Fused:             env.ValidationLayout.Value == "Fused",
	}
	c.Settings.WebhookNamespace = cmp.Or(env.Webhook.Namespace.Value, c.Settings.Named(defaultWebhookNamespace))
	if env.ExcludeNamespaces != nil {
		c.Settings.ExcludeNamespaces = c.namespaceGlobs(env.ExcludeNamespaces)
	}
	c.checkPinnedVersion(env.Kubernetes, options.Cluster)
	c.chooseBackend(env, options.Cluster)
	c.levels(env, options.DenyLevel)
	for _, name := range slices.Sorted(maps.Keys(env.Policies)) {
		c.refer(policyKind, spec.Text{Value: name, Pos: env.Policies[name].Pos})
	}
	for _, name := range slices.Sorted(maps.Keys(env.Mutations)) {
		c.refer(mutationKind, spec.Text{Value: name, Pos: env.Mutations[name].Pos})
	}
}

// Target returns the Kubernetes version to compile for. Either argument may be nil.
func Target(env *spec.Environment, cluster *Cluster) kube.Version {
	switch {
	case env != nil && env.Kubernetes.Given():
		if version, err := kube.ParseVersion(env.Kubernetes.Value); err == nil {
			return version
		}
		return kube.Newest // the fewest errors follow from this one
	case cluster != nil:
		return max(cluster.Version, kube.Oldest)
	}
	return kube.Oldest
}

func (c *checker) checkPinnedVersion(pinned spec.Text, cluster *Cluster) {
	switch version, err := kube.ParseVersion(pinned.Value); {
	case !pinned.Given():
	case err != nil:
		c.Errorf(diag.Spec, pinned.Pos, "kubernetes: %v", err)
	case cluster != nil && cluster.Version != 0 && cluster.Version < version:
		c.Errorf(diag.Unsupported, pinned.Pos, "the Environment pins Kubernetes %s, but the cluster runs %s", version, cluster.Version)
	}
}

func (c *checker) chooseBackend(env *spec.Environment, cluster *Cluster) {
	features := c.Settings.Kubernetes.Features()
	served, automatic := features.MutatingPolicyVersion, features.MutatingPolicyByDefault
	if cluster != nil && served != "" {
		served = cluster.MutatingPolicyVersion
		automatic = automatic || !env.Kubernetes.Given()
	}
	backend := cmp.Or(Backend(env.MutationBackend.Value), Auto)
	switch {
	case backend == Native && features.MutatingPolicyVersion == "":
		c.Errorf(diag.Unsupported, env.MutationBackend.Pos,
			"mutationBackend Native needs Kubernetes v1.34 or later, and the target is %s", c.Settings.Kubernetes).
			Fix = "set `kubernetes` to the cluster's version, or use Auto"
	case backend == Native && served == "":
		c.Errorf(diag.Unsupported, env.MutationBackend.Pos,
			"the Environment pins mutationBackend Native, but the cluster does not serve MutatingAdmissionPolicy")
	case backend == Auto && (!automatic || served == ""):
		backend = Webhook
	}
	c.Settings.Backend, c.Settings.MutatingPolicyVersion = backend, served
}

func (c *checker) levels(env *spec.Environment, replacement string) {
	level, err := ParseDenyLevel(cmp.Or(replacement, env.DenyLevel.Value, string(ir.DenyLow)))
	if err != nil {
		c.Errorf(diag.Spec, env.DenyLevel.Pos, "%v", err)
	}
	c.Levels.Default = level
	for _, override := range env.Overrides {
		if len(override.Namespaces) == 0 && override.NamespaceSelector == nil {
			c.Errorf(diag.Spec, override.Pos, "an override needs namespaces or a namespaceSelector")
		}
		c.Levels.Overrides = append(c.Levels.Overrides, ir.Override{
			Namespaces:        c.namespaceGlobs(override.Namespaces),
			NamespaceSelector: override.NamespaceSelector,
			Level:             ir.DenyLevel(override.DenyLevel.Value),
		})
	}
}

// params returns a spec's params, with those of the Environment in their place.
func (c *checker) params(own, overrides *spec.Value) map[string]spec.Value {
	params := map[string]spec.Value{}
	if own != nil {
		for _, entry := range own.Map {
			params[entry.Key.Value] = entry.Value
		}
	}
	if overrides != nil {
		declared := slices.Sorted(maps.Keys(params))
		for _, entry := range overrides.Map {
			name := entry.Key.Value
			if !slices.Contains(declared, name) {
				c.Warnf(diag.Ineffective, entry.Key.Pos, "the spec declares no param %q%s", name, diag.DidYouMean(name, declared))
			}
			params[name] = entry.Value
		}
	}
	return params
}
