package rego_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/internal/frontend/rego"
)

// A pair is one template under one set of parameters, in OPA and in CEL.
type pair struct {
	translation rego.Translation
	oracle      *oracle
	policy      *policy
}

func newPair(main rego.Module, libs []rego.Module, parameters any, minor int) (*pair, error) {
	template, err := rego.Compile(main, libs)
	if err != nil {
		return nil, err
	}
	p := &pair{}
	if p.translation, err = template.Translate(parameters, rego.Target{Minor: minor, Deletes: true}); err != nil {
		if strings.Contains(err.Error(), "crashed") {
			return nil, errors.New(err.Error())
		}
		return nil, err
	}
	if p.oracle, err = newOracle(main, libs, parameters); err != nil {
		return nil, errors.New("OPA refuses what was translated: " + err.Error()) // not wrapped, as it is no verdict of the translator
	}
	if p.policy, err = newPolicy(p.translation, minor); err != nil {
		return nil, fmt.Errorf("Kubernetes 1.%d refuses the CEL: %w\n%s", minor, err, printed(p.translation))
	}
	return p, nil
}

// An agreement is how closely the CEL followed OPA on one request.
type agreement int

const (
	bothAllow    agreement = iota
	sameMessages           // and at least one
	sameCount              // of messages, with another text
	declined               // the CEL says that it cannot decide, and so denies
)

// compare returns an error if the CEL fails, or has another number of violations than OPA.
func (p *pair) compare(r request) (agreement, string, error) {
	want := p.oracle.judge(r)
	got, err := p.policy.judge(r)
	report := fmt.Sprintf("on %v\nOPA: %q\nCEL: %q", r, want, got)
	if len(got) == 1 && strings.HasPrefix(got[0], failed) {
		if strings.Contains(got[0], ": admitc can") {
			return declined, report, nil
		}
		got = outcome{failed}
	}
	switch {
	case err != nil:
		return 0, "", fmt.Errorf("%w\n%s", err, report)
	case len(got) != len(want) || slices.Contains(got, failed) != slices.Contains(want, failed):
		return 0, "", fmt.Errorf("the violations differ %s", report)
	case len(got) == 0:
		return bothAllow, report, nil
	case slices.Equal(got, want):
		return sameMessages, report, nil
	}
	return sameCount, report, nil
}

// misfits are values of every type, to put where another is expected.
var misfits = []any{
	nil, true, false, int64(0), int64(1), int64(-3), int64(8080), 0.5, "", "a", "0", "ÉΣ\u212a", "a b",
	[]any{}, []any{"name"}, []any{int64(1), "a", nil}, []any{[]any{"a"}}, []any{map[string]any{}}, []any{false, true},
	map[string]any{}, map[string]any{"name": "a"}, map[string]any{"a": false, "b": map[string]any{"name": int64(2)}},
}

// A place is a key or an index inside an object.
type place struct {
	value  any
	set    func(any)
	remove func()
}

func places(v any, set func(any)) []place {
	var found []place
	add := func(child any, set func(any), remove func()) {
		found = append(append(found, place{child, set, remove}), places(child, set)...)
	}
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			add(v[key], func(to any) { v[key] = to }, func() { delete(v, key) })
		}
	case []any:
		for i := range v {
			add(v[i], func(to any) { v[i] = to }, func() { set(slices.Delete(slices.Clone(v), i, i+1)) })
		}
	}
	return found
}

// damaged returns a copy of the object with a few fields missing, null, of the wrong type, repeated or mixed up.
func damaged(random *rand.Rand, object map[string]any) map[string]any {
	object = runtime.DeepCopyJSON(object)
	for range 1 + random.IntN(4) {
		all := places(object, nil)
		if len(all) == 0 {
			break
		}
		at := all[random.IntN(len(all))]
		switch list, _ := at.value.([]any); random.IntN(6) {
		case 0, 1:
			at.remove()
		case 2:
			at.set(runtime.DeepCopyJSONValue(all[random.IntN(len(all))].value))
		case 3:
			if len(list) > 0 {
				at.set(append(list, runtime.DeepCopyJSONValue(list[random.IntN(len(list))])))
			}
		default:
			at.set(runtime.DeepCopyJSONValue(misfits[random.IntN(len(misfits))]))
		}
	}
	return object
}

// requests returns a CREATE of each object as it is, and then n requests of all kinds on damaged ones.
func requests(seed uint64, objects []map[string]any, n int) []request {
	var all []request
	for _, object := range objects {
		all = append(all, request{Object: object})
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for range n {
		object := objects[random.IntN(len(objects))]
		switch random.IntN(10) {
		case 0:
			all = append(all, request{OldObject: damaged(random, object)})
		case 1, 2:
			all = append(all, request{Object: damaged(random, object), OldObject: damaged(random, object)})
		default:
			all = append(all, request{Object: damaged(random, object)})
		}
	}
	return all
}
