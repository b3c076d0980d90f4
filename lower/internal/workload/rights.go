package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Rights are a program's rules by namespace. Those of "" hold in the whole cluster.
type Rights map[string][]rbacv1.PolicyRule

// Add grants verbs on some of a group's resources, in the whole cluster.
func (r Rights) Add(group string, resources []string, verbs ...string) {
	r[""] = append(r[""], rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs})
}

// AddInventory grants verbs on just the objects that the program's rules read.
func (r Rights) AddInventory(program *ir.Program, verbs ...string) {
	for _, watch := range ir.Watches(program.Sources()) {
		rule := rbacv1.PolicyRule{APIGroups: []string{watch.Kind.Group}, Resources: []string{watch.Kind.Resource}, Verbs: verbs}
		if watch.Name != "" {
			rule.ResourceNames = []string{watch.Name}
		}
		r[watch.Namespace] = append(r[watch.Namespace], rule)
	}
}

// Identity returns a service account, and the roles and bindings of its name that give it the rights.
func (r Rights) Identity(account metav1.ObjectMeta) []runtime.Object {
	rbac := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	objects := []runtime.Object{&corev1.ServiceAccount{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: account, AutomountServiceAccountToken: new(false),
	}}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	for _, namespace := range slices.Sorted(maps.Keys(r)) {
		meta := metav1.ObjectMeta{Name: account.Name, Namespace: namespace}
		role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: account.Name}
		if namespace != "" {
			objects = append(objects,
				&rbacv1.Role{TypeMeta: rbac("Role"), ObjectMeta: meta, Rules: r[namespace]},
				&rbacv1.RoleBinding{TypeMeta: rbac("RoleBinding"), ObjectMeta: meta, RoleRef: role, Subjects: subjects})
			continue
		}
		role.Kind = "ClusterRole"
		objects = append(objects,
			&rbacv1.ClusterRole{TypeMeta: rbac("ClusterRole"), ObjectMeta: meta, Rules: r[namespace]},
			&rbacv1.ClusterRoleBinding{TypeMeta: rbac("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: role, Subjects: subjects})
	}
	return objects
}
