package webhook

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// rights are the runtime's rules by namespace. Those of "" hold in the whole cluster.
type rights map[string][]rbacv1.PolicyRule

// rightsOf returns what the runtime needs for a bundle, and no more.
func rightsOf(program *ir.Program, readsNamespaces bool) rights {
	needed := rights{}
	add := func(namespace, group, resource, name string, verbs ...string) {
		rule := rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
		if name != "" {
			rule.ResourceNames = []string{name}
		}
		needed[namespace] = append(needed[namespace], rule)
	}
	if readsNamespaces {
		add("", "", "namespaces", "", "get", "list", "watch")
	}
	if program.Uses(ir.VarAuthorizer) {
		add("", "authorization.k8s.io", "subjectaccessreviews", "", "create")
	}
	for _, watch := range ir.Watches(program.Sources()) {
		add(watch.Namespace, watch.Kind.Group, watch.Kind.Resource, watch.Name, "list", "watch")
	}
	return needed
}

func (d *deployment) identity(needed rights) []runtime.Object {
	const apiVersion = rbacv1.GroupName + "/v1"
	objects := []runtime.Object{&corev1.ServiceAccount{
		TypeMeta: typeMeta("v1", "ServiceAccount"), ObjectMeta: d.meta(d.name), AutomountServiceAccountToken: new(false),
	}}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: d.namespace, Name: d.name}}
	for _, namespace := range slices.Sorted(maps.Keys(needed)) {
		meta, role := metav1.ObjectMeta{Name: d.name, Namespace: namespace}, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: d.name}
		if namespace != "" {
			objects = append(objects,
				&rbacv1.Role{TypeMeta: typeMeta(apiVersion, "Role"), ObjectMeta: meta, Rules: needed[namespace]},
				&rbacv1.RoleBinding{TypeMeta: typeMeta(apiVersion, "RoleBinding"), ObjectMeta: meta, RoleRef: role, Subjects: subjects})
			continue
		}
		role.Kind = "ClusterRole"
		objects = append(objects,
			&rbacv1.ClusterRole{TypeMeta: typeMeta(apiVersion, "ClusterRole"), ObjectMeta: meta, Rules: needed[namespace]},
			&rbacv1.ClusterRoleBinding{TypeMeta: typeMeta(apiVersion, "ClusterRoleBinding"), ObjectMeta: meta, RoleRef: role, Subjects: subjects})
	}
	return objects
}
