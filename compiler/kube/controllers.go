package kube

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
)

// A Lineage says that a controller makes objects of one kind from those of another.
type Lineage struct {
	Owner, Child GroupKind
	// Controller is the name of its service account in kube-system.
	Controller string
}

// Lineages has all the ways in which workloads get their children.
var Lineages = []Lineage{
	{deployment, replicaSet, "deployment-controller"},
	{cronJob, job, "cronjob-controller"},
	{replicaSet, pod, "replicaset-controller"},
	{statefulSet, pod, "statefulset-controller"},
	{daemonSet, pod, "daemon-set-controller"},
	{job, pod, "job-controller"},
	{replicationController, pod, "replication-controller"},
}

// LineageOf returns how a kind gets its children, if it has any.
func LineageOf(owner GroupKind) (Lineage, bool) {
	index := slices.IndexFunc(Lineages, func(l Lineage) bool { return l.Owner == owner })
	if index < 0 {
		return Lineage{}, false
	}
	return Lineages[index], true
}

const (
	// controllerManager is the user of every controller that has no service account of its own.
	controllerManager = "system:kube-controller-manager"
	systemAccounts    = "system:serviceaccount:kube-system:"
)

// APIServerUser sends the requests that the API server makes of itself.
const APIServerUser = "system:apiserver"

// ControllerUser returns the user name of the controller with that service account.
func ControllerUser(account string) string { return systemAccounts + account }

// otherControllers are the rest of kube-controller-manager's accounts that write to
// objects of others. Add-ons run in kube-system too, so a pattern would not do.
var otherControllers = []string{
	"attachdetach-controller", "certificate-controller", "clusterrole-aggregation-controller", "device-taint-eviction-controller",
	"disruption-controller", "endpoint-controller", "endpointslice-controller", "endpointslicemirroring-controller",
	"ephemeral-volume-controller", "expand-controller", "namespace-controller", "node-controller", "pv-protection-controller",
	"pvc-protection-controller", "resource-claim-controller", "resourcequota-controller", "route-controller",
	"service-account-controller", "service-cidrs-controller", "service-controller", "ttl-after-finished-controller", "ttl-controller",
	"volumeattributesclass-protection-controller",
	"bootstrap-signer", "generic-garbage-collector", "horizontal-pod-autoscaler", "legacy-service-account-token-cleaner",
	"persistent-volume-binder", "pod-garbage-collector", "root-ca-cert-publisher", "token-cleaner",
}

// ByController is CEL for whether one of kube-controller-manager's controllers sent the request.
func ByController() *celast.Node {
	return sentBy(slices.Concat(workloadControllers(), otherControllers))
}

// ByWorkloadController is ByController for only those that create and change children.
func ByWorkloadController() *celast.Node {
	return sentBy(append(workloadControllers(), "generic-garbage-collector"))
}

func workloadControllers() []string {
	accounts := make([]string, len(Lineages))
	for i, lineage := range Lineages {
		accounts[i] = lineage.Controller
	}
	return accounts
}

// sentBy uses one pattern, which is a third as long as a list of the user names.
func sentBy(accounts []string) *celast.Node {
	var short, other []string
	for _, account := range slices.Sorted(slices.Values(accounts)) {
		if name, usual := strings.CutSuffix(account, "-controller"); usual {
			short = append(short, name)
		} else {
			other = append(other, account)
		}
	}
	names := strings.Join(append([]string{"(" + strings.Join(short, "|") + ")-controller"}, other...), "|")
	return celast.Snippet(`request.userInfo.?username.orValue("").matches(_0)`,
		celast.Literal("^("+controllerManager+"|"+systemAccounts+"("+names+"))$"))
}

// HasOwner is CEL for whether the object's controlling owner reference, named owner
// in the condition, meets it. Anyone can write such a reference.
func HasOwner(object, condition *celast.Node) *celast.Node {
	controls := celast.Snippet(`owner.?controller.orValue(false)`)
	return object.FindOr([]string{"metadata", "ownerReferences"}, celast.List()).
		Call("exists", celast.Ident("owner"), celast.And(controls, condition))
}

// TemplateHashLabel holds the last part of the name of a Deployment's ReplicaSet,
// on that and on its Pods.
const TemplateHashLabel = "pod-template-hash"

// NamedAsChild is CEL for whether name is one that the controller gives to a child
// of a Deployment or CronJob whose own name fits the regular expression. The
// object is the child itself, its pod template or its Pod.
func NamedAsChild(owner GroupKind, pattern string, name, object *celast.Node) *celast.Node {
	if owner == cronJob { // the scheduled time, in minutes since 1970
		return name.Call("matches", celast.Literal("^("+pattern+")-[0-9]{8}$"))
	}
	return celast.Snippet(`_0.matches(_1) && _0.endsWith("-" + _2.?metadata.?labels[?_3].orValue(""))`,
		name, celast.Literal("^("+pattern+")-[^-]+$"), object, celast.Literal(TemplateHashLabel))
}
