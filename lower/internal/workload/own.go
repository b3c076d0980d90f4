package workload

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Own recognises the objects that admitc's programs need in order to start: those that
// are emitted, and those that controllers make of them. No rule may keep them out,
// or the runtime could never replace a Pod. A label proves nothing, so they are
// known by namespace, kind and name, and by the content that could do harm.
type Own struct {
	namespace string
	objects   []ownObject
	// reporter is the user that keeps Reports, if there is one.
	reporter string
}

// NewOwn starts with no objects. Those that have a namespace count only in this one.
func NewOwn(namespace string) *Own { return &Own{namespace: namespace} }

// Reports are the kinds that the scheduled audit writes.
var Reports = []ir.Kind{
	{Group: reportGroup, Kind: "PolicyReport", Resource: "policyreports", Scope: ir.Namespaced},
	{Group: reportGroup, Kind: "ClusterPolicyReport", Resource: "clusterpolicyreports", Scope: ir.Cluster},
}

const reportGroup = "wgpolicyk8s.io"

// AddReporter takes all of a service account's requests for Reports as our own.
func (o *Own) AddReporter(account metav1.ObjectMeta) {
	o.reporter = "system:serviceaccount:" + account.Namespace + ":" + account.Name
}

type fields = map[string]any

type ownObject struct {
	kind ir.Kind
	// test is a condition on the name subject. It cannot fail.
	test *celast.Node
	// derived objects come from a controller, which also deletes them.
	derived bool
}

const subject = "subject"

// Add takes emitted objects.
func (o *Own) Add(workload []runtime.Object) error {
	for _, object := range workload {
		metadata, err := meta.Accessor(object)
		if err != nil {
			return err
		}
		if in := metadata.GetNamespace(); in != "" && in != o.namespace {
			continue // the rights to read in a namespace are judged like any other object there
		}
		// Through JSON, since the unstructured converter takes longer to warm up than most compilations do.
		var content fields
		encoded, err := json.Marshal(object)
		if err = cmp.Or(err, json.Unmarshal(encoded, &content)); err != nil {
			return err
		}
		gvk := object.GetObjectKind().GroupVersionKind()
		o.addEmitted(gvk.Group, gvk.Kind, metadata.GetName(), metadata.GetNamespace() != "", content)
	}
	return nil
}

func (o *Own) addEmitted(group, kind, name string, namespaced bool, content fields) {
	test := named(name)
	same := func(field string) *celast.Node {
		return celast.Equals(celast.Ident(subject).FindOr([]string{field}, celast.Dyn(celast.Literal(nil))), celast.Dyn(celast.Literal(content[field])))
	}
	switch kind {
	case "ConfigMap": // the next bundle is applied while these policies are still in force
		test = namedLike(regexp.QuoteMeta(bundleDigest.ReplaceAllString(name, "")) + bundleDigest.String())
		o.add("", "ConfigMap", true, true, named("kube-root-ca.crt"))
	case "ServiceAccount":
		o.add("", "ServiceAccount", true, true, named("default"))
	case "ClusterRole", "Role":
		test = celast.And(test, same("rules"), celast.Snippet("!has(subject.aggregationRule)"))
	case "ClusterRoleBinding", "RoleBinding":
		test = celast.And(test, same("roleRef"), same("subjects"))
	case "Service":
		test = celast.And(test, celast.Snippet(`subject.?spec.?type.orValue("ClusterIP") == "ClusterIP" && !subject.?spec.?externalIPs.hasValue()`))
		// From Kubernetes 1.33 the server stores a Service's address as an object, which passes admission too.
		o.add("networking.k8s.io", "IPAddress", false, false, celast.Snippet(
			`request.userInfo.?username.orValue("") == _0 && subject.?spec.?parentRef.?namespace.orValue("") == _1 && subject.?spec.?parentRef.?name.orValue("") == _2`,
			celast.Literal(kube.APIServerUser), celast.Literal(o.namespace), celast.Literal(name)))
		o.add("", "Endpoints", true, true, named(name))
		o.add("discovery.k8s.io", "EndpointSlice", true, true, ownedBy("Service", celast.Snippet("owner.name == _0", celast.Literal(name))))
	case "Certificate":
		o.addForCertificate(name, content)
	case "Deployment", "CronJob":
		test = celast.And(test, o.addForWorkload(kube.GroupKind{Group: group, Kind: kind}, name, content))
	}
	o.add(group, kind, namespaced, false, test)
}

// addForWorkload adds the children of a Deployment or CronJob, and returns the condition on its own content.
func (o *Own) addForWorkload(kind kube.GroupKind, name string, content fields) *celast.Node {
	childTemplate := []string{"spec", "template"}
	template := childTemplate
	if kind.Kind == "CronJob" {
		template = append([]string{"spec", "jobTemplate"}, childTemplate...)
	}
	containers, _, _ := unstructured.NestedSlice(content, slices.Concat(template, []string{"spec", "containers"})...)
	container, _ := containers[0].(fields)
	runsOnlyTheImage := func(pod *celast.Node) *celast.Node {
		return celast.Snippet(`["initContainers", "containers", "ephemeralContainers"].all(list,
			_0.?spec[?list].orValue([]).all(c, c.?image.orValue("") == _1))`, pod, celast.Literal(container["image"]))
	}
	object := celast.Ident(subject)
	podAt := func(path []string) *celast.Node { return object.FindOr(path, celast.Dyn(celast.Map(nil, nil))) }
	lineage, _ := kube.LineageOf(kind)
	o.add(lineage.Child.Group, lineage.Child.Kind, true, true,
		celast.And(ownedBy(kind.Kind, celast.Snippet("owner.name == _0", celast.Literal(name))), runsOnlyTheImage(podAt(childTemplate))))
	ofChild := kube.NamedAsChild(kind, regexp.QuoteMeta(name), celast.Snippet("owner.name"), object)
	o.add("", "Pod", true, true, celast.And(ownedBy(lineage.Child.Kind, ofChild), runsOnlyTheImage(object)))
	return runsOnlyTheImage(podAt(template))
}

// addForCertificate adds what cert-manager makes while it issues one.
func (o *Own) addForCertificate(name string, content fields) {
	secret, _, _ := unstructured.NestedString(content, "spec", "secretName")
	ofCertificate := ownedBy("Certificate", celast.Snippet("owner.name == _0", celast.Literal(name)))
	numbered := celast.And(namedLike(regexp.QuoteMeta(name)+"-[a-z0-9]{1,5}$"), ofCertificate)
	// With another type, the server itself would put an account's token into it.
	o.add("", "Secret", true, false, celast.And(celast.Or(named(secret), numbered),
		celast.Snippet(`subject.?type.orValue("Opaque") in ["Opaque", "kubernetes.io/tls"]`)))
	o.add("cert-manager.io", "CertificateRequest", true, false, numbered)
}

var bundleDigest = regexp.MustCompile(`-[0-9a-f]{16}(-[0-9a-f]{8})?$`)

func nameOfSubject() *celast.Node { return celast.Snippet(`subject.?metadata.?name.orValue("")`) }

func named(name string) *celast.Node { return celast.Equals(nameOfSubject(), celast.Literal(name)) }

func namedLike(pattern string) *celast.Node {
	return nameOfSubject().Call("matches", celast.Literal("^"+pattern))
}

func ownedBy(kind string, condition *celast.Node) *celast.Node {
	return kube.HasOwner(celast.Ident(subject), celast.And(celast.Snippet("owner.kind == _0", celast.Literal(kind)), condition))
}

func (o *Own) add(group, kind string, namespaced, derived bool, test *celast.Node) {
	added := ownObject{ir.Kind{Group: group, Kind: kind, Resource: kube.GuessResource(kind), Scope: ir.Cluster}, test, derived}
	if namespaced {
		added.kind.Scope = ir.Namespaced
	}
	if !slices.ContainsFunc(o.objects, func(known ownObject) bool { return known.kind == added.kind && known.test.String() == test.String() }) {
		o.objects = append(o.objects, added)
	}
}

// exception covers the objects of one scope that are of the kinds, if there are any.
func (o *Own) exception(scope ir.Scope, kinds []ir.Kind, deletes bool) []ir.Exception {
	exception := ir.Exception{Name: "runtime"}
	if scope == ir.Cluster {
		exception.Name = "runtime-cluster-scoped"
	} else {
		exception.Match.Namespaces = []ir.Glob{ir.Glob(o.namespace)}
	}
	var emitted, derived []*celast.Node
	sender := kube.ByWorkloadController()
	for _, object := range o.objects {
		if object.kind.Scope != scope || !slices.ContainsFunc(kinds, object.kind.Overlaps) {
			continue
		}
		if !slices.Contains(exception.Kinds, object.kind) {
			exception.Kinds = append(exception.Kinds, object.kind)
		}
		test := celast.And(celast.Snippet(`request.kind.kind == _0 && request.kind.group == _1`,
			celast.Literal(object.kind.Kind), celast.Literal(object.kind.Group)), object.test)
		if !object.derived {
			emitted = append(emitted, test)
			continue
		}
		if derived = append(derived, test); deletes || !slices.Contains([]string{"Pod", "ReplicaSet", "Job"}, object.kind.Kind) {
			sender = kube.ByController()
		}
	}
	if exception.Kinds == nil {
		return nil
	}
	object, written := celast.Dyn(celast.Ident(ir.VarObject)), celast.Literal(true)
	if deletes { // a policy against deletion still protects what was applied
		object, written = celast.Snippet(`dyn(object != null ? object : oldObject)`), celast.Snippet(`request.operation != "DELETE"`)
	}
	holds := celast.Or(celast.And(written, celast.Or(emitted...)), celast.And(celast.Or(derived...), sender))
	exception.Match.When = ir.NewExpr(celast.Substitute(holds, map[string]*celast.Node{subject: object}))
	exception.Match.When.Total = true
	return []ir.Exception{exception}
}

// reports covers the reporter's requests, if they can be of the kinds.
func (o *Own) reports(kinds []ir.Kind) []ir.Exception {
	if o.reporter == "" || !slices.ContainsFunc(Reports, func(report ir.Kind) bool { return slices.ContainsFunc(kinds, report.Overlaps) }) {
		return nil
	}
	when := ir.NewExpr(celast.Snippet(`request.kind.group == _0 && request.userInfo.?username.orValue("") == _1`,
		celast.Literal(reportGroup), celast.Literal(o.reporter)))
	when.Total = true
	return []ir.Exception{{Name: "audit-reports", Kinds: Reports, Match: ir.Match{When: when}}}
}

// Outside covers our own requests, for the kinds, that leaving out the namespace does not.
func (o *Own) Outside(kinds []ir.Kind) []ir.Exception {
	return append(o.exception(ir.Cluster, kinds, true), o.reports(kinds)...)
}

// Admit returns the program with Exceptions for our own objects. Mutations
// leave them alone too, since a changed image would make them strangers.
func (o *Own) Admit(program ir.Program) ir.Program {
	if len(o.objects) == 0 {
		return program
	}
	program.Unmutated = slices.Clone(program.Unmutated)
	for _, scope := range []ir.Scope{ir.Namespaced, ir.Cluster} {
		var kinds []ir.Kind
		for _, mutation := range program.Mutations {
			for _, rule := range mutation.Rules {
				if o.mayMatch(scope, rule.Match) {
					kinds = append(kinds, rule.Kind)
				}
			}
		}
		if program.Unmutated = append(program.Unmutated, o.exception(scope, kinds, false)...); scope == ir.Cluster {
			program.Unmutated = append(program.Unmutated, o.reports(kinds)...) // here kinds has those of every rule
		}
	}
	program.Policies = slices.Clone(program.Policies)
	for i := range program.Policies {
		policy := &program.Policies[i]
		if policy.Generated || slices.Contains(policy.On, ir.Scale) {
			continue
		}
		var exceptions []ir.Exception
		for _, scope := range []ir.Scope{ir.Namespaced, ir.Cluster} {
			if o.mayMatch(scope, policy.Match) {
				exceptions = append(exceptions, o.exception(scope, policy.Kinds, slices.Contains(policy.Operations, ir.Delete))...)
			}
		}
		for _, exception := range append(exceptions, o.reports(policy.Kinds)...) {
			exception.Kinds = nil // When tests them
			policy.Exceptions = append(slices.Clip(policy.Exceptions), exception)
		}
	}
	return program
}

func (o *Own) mayMatch(scope ir.Scope, match ir.Match) bool {
	return scope == ir.Cluster ||
		(!ir.MatchesAny(match.ExcludeNamespaces, o.namespace) && (len(match.Namespaces) == 0 || ir.MatchesAny(match.Namespaces, o.namespace)))
}
