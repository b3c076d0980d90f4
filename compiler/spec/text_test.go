package spec_test

import (
	"testing"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

func TestABuiltExpressionKeepsThePlacesOfItsWrittenParts(t *testing.T) {
	written, err := spec.Text{Value: "1 <  b", Pos: diag.Pos{Line: 7, Column: 10}}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	text := spec.CEL(celast.And(celast.Ident("a"), written), diag.Pos{Line: 2, Column: 3})
	tree, err := text.Parse()
	if err != nil || text.Value != "a && 1 < b" {
		t.Fatalf("got %q, %v", text.Value, err)
	}
	for node, want := range map[*celast.Node]diag.Pos{tree.Args[0]: {Line: 2, Column: 3}, tree.Args[1].Args[1]: {Line: 7, Column: 15}} {
		if got := node.Origin.Source.(*spec.Text).At(node.Origin.Offset); got != want {
			t.Errorf("%s is at %v, want %v", node, got, want)
		}
	}
	text.Value = "c"
	if tree, err := text.Parse(); err != nil || !tree.IsIdent("c") {
		t.Errorf("after a change of Value, got %v, %v", tree, err)
	}
}
