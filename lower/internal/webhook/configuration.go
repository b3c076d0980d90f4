package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
)

const (
	// hookName also leads the keys of the audit annotations.
	hookName   = "mutate.admitc.dev"
	mutatePath = "/mutate"

	defaultTimeoutSeconds = 10
	maxTimeoutSeconds     = 30
)

// hook is one webhook of the configuration: the targets that can share a filter.
type hook struct {
	filter  filter
	targets []*target
}

// hooks gives each kind its own filter, so that a rule for all Deployments does
// not send every Pod to the runtime too.
func (d *deployment) hooks() []*hook {
	var hooks []*hook
	byFilter := map[string]*hook{}
	targets := d.targets()
	for _, target := range targets {
		filter, err := target.filter(d.namespace, targets, d.unsentKinds())
		if err != nil {
			d.found.Errorf(diag.Unsupported, d.pos, "%v", err)
		}
		key := admission.Key(filter)
		if byFilter[key] == nil {
			byFilter[key] = &hook{filter: filter}
			hooks = append(hooks, byFilter[key])
		}
		byFilter[key].targets = append(byFilter[key].targets, target)
	}
	return hooks
}

func (d *deployment) configuration(hooks []*hook, unmutated []ir.Exception) (*admissionv1.MutatingWebhookConfiguration, error) {
	configuration := &admissionv1.MutatingWebhookConfiguration{
		TypeMeta:   typeMeta("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
		ObjectMeta: d.configurationMeta(),
	}
	// Every hook's selector leaves out the runtime's namespace already.
	unmutated = slices.DeleteFunc(slices.Clone(unmutated), func(e ir.Exception) bool { return len(e.Match.Namespaces) > 0 })
	for i, hook := range hooks {
		// The server judges these, so that such requests pass while the runtime is down.
		skips, err := admission.Unless(unmutated, hook.rules())
		if err != nil {
			return nil, err
		}
		// Every field is written out, or GitOps tools would show the server's default as drift.
		webhook := admissionv1.MutatingWebhook{
			Name:                    hookName,
			ClientConfig:            d.clientConfig(mutatePath),
			Rules:                   hook.rules(),
			NamespaceSelector:       &metav1.LabelSelector{MatchExpressions: hook.filter.Namespaces},
			ObjectSelector:          &metav1.LabelSelector{MatchExpressions: hook.filter.Objects},
			MatchConditions:         slices.Concat(hook.filter.Conditions, skips),
			MatchPolicy:             new(admissionv1.Equivalent),
			FailurePolicy:           new(cmp.Or(admissionv1.FailurePolicyType(d.FailurePolicy.Value), admissionv1.Fail)),
			ReinvocationPolicy:      new(admissionv1.IfNeededReinvocationPolicy),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(d.timeoutSeconds())),
			AdmissionReviewVersions: []string{"v1"},
		}
		if i > 0 {
			webhook.Name = fmt.Sprintf("mutate-%d.admitc.dev", i+1)
		}
		parts, err := withFailOpen(webhook, d.failOpen(hook.targets))
		if err != nil {
			return nil, err
		}
		configuration.Webhooks = append(configuration.Webhooks, parts...)
	}
	return configuration, nil
}

func (d *deployment) clientConfig(path string) admissionv1.WebhookClientConfig {
	// Under cert-manager the CA stays out: a placeholder would overwrite the injected one.
	config := admissionv1.WebhookClientConfig{CABundle: []byte(d.CABundle.Value)}
	if d.URL.Given() {
		config.URL = new(strings.TrimRight(d.URL.Value, "/") + path)
	} else {
		config.Service = &admissionv1.ServiceReference{
			Namespace: d.namespace, Name: d.name, Path: &path, Port: new(int32(servicePort)),
		}
	}
	return config
}

// timeoutSeconds outlasts the slowest provider, so that a lookup's own failure policy gets to act.
func (d *deployment) timeoutSeconds() int {
	if d.TimeoutSeconds != nil {
		return *d.TimeoutSeconds
	}
	seconds := defaultTimeoutSeconds
	for _, provider := range d.program.Providers {
		seconds = max(seconds, provider.TimeoutSeconds*5/4+2)
	}
	return min(seconds, maxTimeoutSeconds)
}

// rules joins the targets that differ in their resource alone.
func (h *hook) rules() []admissionv1.RuleWithOperations {
	var rules []admissionv1.RuleWithOperations
	for _, target := range h.targets {
		rule := admission.Rules([]ir.Kind{target.kind}, target.subresource, target.operations()...)[0].RuleWithOperations
		if scope := target.scope(); scope != "" {
			rule.Scope = new(admissionv1.ScopeType(scope))
		}
		at := slices.IndexFunc(rules, func(other admissionv1.RuleWithOperations) bool { return canJoin(rule, other) })
		if at < 0 {
			rules = append(rules, rule)
		} else {
			rules[at].Resources = append(rules[at].Resources, rule.Resources...)
		}
	}
	return rules
}

// canJoin keeps wildcards apart, since a rule may name no other resource beside one.
func canJoin(a, b admissionv1.RuleWithOperations) bool {
	return !strings.HasPrefix(a.Resources[0], ir.Any) && !strings.HasPrefix(b.Resources[0], ir.Any) &&
		a.APIGroups[0] == b.APIGroups[0] && a.APIVersions[0] == b.APIVersions[0] &&
		*a.Scope == *b.Scope && slices.Equal(a.Operations, b.Operations)
}

func (d *deployment) configurationMeta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: d.name}
	if d.usesCertManager() {
		// A kustomize namePrefix would rename the Certificate, but not its Secret.
		meta.Annotations = map[string]string{"cert-manager.io/inject-ca-from-secret": d.namespace + "/" + d.servingSecret()}
	}
	return meta
}
