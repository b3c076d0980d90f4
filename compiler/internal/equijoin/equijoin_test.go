package equijoin_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/equijoin"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func ingress(t *testing.T, name, rules string) (object map[string]any) {
	if err := json.Unmarshal(fmt.Appendf(nil, `{"metadata": {"name": %q, "namespace": "shop"}, "spec": {%s}}`, name, rules), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// answer returns the value of an expression, as the message of a check that is never met.
func answer(t *testing.T, source ir.Source, tree *celast.Node, stored []map[string]any, object map[string]any) string {
	on, message := []string{ir.MainResource}, ir.NewExpr(celast.Snippet(`"%s".format([_0])`, tree))
	evaluator, err := eval.New(&ir.Program{Policies: []ir.Policy{{
		Name: "p", Action: ir.Deny, Kinds: []ir.Kind{{Kind: "Subject"}}, On: on, Operations: []ir.Operation{ir.Create}, Inventory: []ir.Source{source},
		Checks: []ir.Check{{On: on, Require: ir.NewExpr(celast.Literal(false)), Message: ir.Value{Expr: message}}},
	}}})
	inventory, inventoryErr := eval.NewInventory([]ir.Source{source})
	if err = cmp.Or(err, inventoryErr); err != nil {
		t.Fatal(err)
	}
	for _, other := range stored {
		inventory.Put(inventory.Prepare(source.Kind, other))
	}
	request := &eval.Request{Operation: ir.Create, Kind: metav1.GroupVersionKind{Kind: "Subject"}, Object: object, Inventory: inventory}
	return evaluator.Validate(t.Context(), request)[0].Message
}

func TestAnIndexChangesNoAnswer(t *testing.T) {
	objects := []map[string]any{
		ingress(t, "none", ``),
		ingress(t, "a", `"ingressClassName": "x", "rules": [{"host": "a"}]`),
		ingress(t, "b", `"ingressClassName": "", "rules": [{"host": "a"}, {"host": "b"}]`),
		ingress(t, "hostless", `"ingressClassName": "y", "rules": [{}]`),
	}
	schema := kube.NewCatalog(kube.Newest).Lookup("networking.k8s.io", "v1", "Ingress").Schema
	lists := &kube.Schema{Type: kube.Object, Fields: map[string]*kube.Schema{"all": {Type: kube.List, Elem: schema}}}
	const rules, class = `object.spec.?rules.orValue([])`, `object.spec.?ingressClassName`
	for text, indexed := range map[string]bool{
		`inventory.all.filter(o, o.spec.?ingressClassName == ` + class + `)`:                                            true,
		`inventory.all.filter(o, o.spec.?ingressClassName.orValue("") == ` + class + `.orValue(""))`:                    true,
		`inventory.all.all(o, o.metadata.name != object.metadata.name)`:                                                 true,
		`inventory.all.filter(o, o.metadata.name in ["a", object.metadata.name])`:                                       true,
		`inventory.all.filter(o, o.spec.?rules.orValue([]).exists(r, ` + rules + `.exists(own, own.?host == r.?host)))`: true,
		`inventory.all.filter(o, has(o.spec.rules) && (type(o.spec.rules) == list ? o.spec.rules :
			type(o.spec.rules) == map ? o.spec.rules.map(k, o.spec.rules[k]) : []).exists(r, has(r.host) && r.host == object.metadata.name))`: true,
		`inventory.all.filter(o, o.metadata.name != object.metadata.name)`:                                       false,
		`inventory.all.filter(o, o.metadata.name == object.metadata.name || !has(o.spec.rules))`:                 false,
		`inventory.all.filter(o, o.spec.?rules.orValue([]).all(r, r.?host.orValue("") == object.metadata.name))`: false,
		`inventory.all.map(o, o.metadata.name == object.metadata.name)`:                                          false,
	} {
		source := ir.Source{Name: "all", Kind: ir.Kind{Group: "networking.k8s.io", Kind: "Ingress"}, Fields: []ir.Path{{}}}
		planner, plain := equijoin.Planner{Sources: []ir.Source{source}, Lists: lists}, celast.Snippet(text)
		rewritten := planner.Rewrite(plain)
		if (rewritten != plain) != indexed {
			t.Errorf("%s became %s", text, rewritten)
		}
		for _, object := range objects {
			want, got := answer(t, source, plain, objects, object), answer(t, planner.Sources[0], rewritten, objects, object)
			if got != want || strings.Contains(want, "has no message") {
				t.Errorf("%s for %v: got %s, want %s", text, object["metadata"], got, want)
			}
		}
	}
}
