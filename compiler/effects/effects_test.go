package effects_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func where(value ir.Value, field ...string) ir.Segment {
	return ir.Segment{Items: &ir.Items{Where: []ir.Key{{KeyField: ir.KeyField{Field: field}, Value: value}}}}
}

func TestIndexFindsWhatAScanFinds(t *testing.T) {
	paths := rapid.SliceOfN(rapid.SampledFrom([]ir.Segment{
		{Field: "a"}, {Field: "b"}, effects.AnyField, effects.EveryItem, where(ir.Unknown, "name"),
		where(ir.Value{Const: "1"}, "name"), where(ir.Value{Const: int64(1)}, "name"), where(ir.Value{Const: "y"}, "name"),
		where(ir.Value{Const: "y"}, "port"), where(ir.Value{Const: map[string]any{"name": "y"}}),
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		var index effects.Index[int]
		sought, want, got := paths.Draw(t, "sought"), 0, 0
		for _, path := range rapid.SliceOfN(paths, 0, 30).Draw(t, "paths") {
			if *index.At(path)++; ir.Path(path).Overlaps(sought) {
				want++
			}
		}
		for _, entry := range index.Overlapping(sought) {
			got += entry.Value
		}
		if got != want || index.Overlaps(sought) != (want > 0) {
			t.Fatalf("the index finds %d paths, and a scan %d", got, want)
		}
	})
}

func described(reads []effects.Read) (lines []string) {
	for _, read := range reads {
		lines = append(lines, fmt.Sprint(read.Root, " ", read.Path, " ", read.Use))
	}
	return lines
}

func TestANamespaceSelectorReadsANamespaceItself(t *testing.T) {
	match := ir.Match{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"k": "v"}}}
	own, other := "object metadata.labels.k 0", "namespaceObject metadata.labels.k 0"
	for kind, want := range map[ir.Kind][]string{
		{Kind: "Pod"}: {other}, {Kind: "Namespace"}: {own}, {Group: ir.Any, Kind: ir.Any}: {own, other},
	} {
		if diff := cmp.Diff(want, described(effects.MatchReads(kind, match))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", kind, diff)
		}
	}
}

func TestAStepReadsItsKeysAndCreatesItsItems(t *testing.T) {
	containers := ir.Segment{Items: &ir.Items{Identity: []ir.KeyField{{Field: []string{"name"}}}}}
	target := ir.Fields("env").Join(where(ir.Value{Const: "TZ"}, "name"), ir.Segment{Field: "value"})
	step := &ir.Step{Each: ir.Fields("containers").Join(containers), Edits: []ir.Edit{{Op: ir.Restore, Path: target}}}
	key := fmt.Sprint("object containers[*].env[name=TZ].name ", effects.ForKey)
	want := []string{key, key, fmt.Sprint("object containers[*].name ", effects.ForIdentity)}
	if diff := cmp.Diff(want, described(effects.StepReads(step))); diff != "" {
		t.Errorf("reads (-want +got):\n%s", diff)
	}
	if writes := effects.Writes(step); len(writes) != 2 || !writes[0].Stub || writes[0].Path.String() != "containers[*].env[name=TZ]" {
		t.Errorf("the writes are %v", writes)
	}
}
