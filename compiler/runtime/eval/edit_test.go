package eval_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func TestEachEditDoesWhatTheIRSays(t *testing.T) {
	for name, c := range map[string]struct {
		step         ir.Step
		object, want string
	}{
		"set creates maps":             {step(ir.Set, "a.b/c~", "false"), `{}`, `{a: {b/c~: false}}`},
		"set goes through null":        {step(ir.Set, "a.b", "0"), `{a: null}`, `{a: {b: 0}}`},
		"set of an equal value":        {step(ir.Set, "a", "{b: [1]}"), `{a: {b: [1]}}`, `{a: {b: [1]}}`},
		"set under a scalar":           {step(ir.Set, "a.b", "1"), `{a: text}`, `!mutation m, step 1: /a is a string, not a map`},
		"set in a map as a list":       {step(ir.Set, "a[k=1].v", "1"), `{a: {}}`, `!/a is a map, not a list`},
		"set appends a missing item":   {step(ir.Set, "a[k=2].v", "x"), `{a: [{k: 1}]}`, `{a: [{k: 1}, {k: 2, v: x}]}`},
		"set keeps a new nested key":   {step(ir.Set, "a[m.name=d].m.labels.x", "z"), `{}`, `{a: [{m: {name: d, labels: {x: z}}}]}`},
		"set reaches duplicates":       {step(ir.Set, "a[k=1].v", "x"), `{a: [{k: 1}, {k: 2}, {k: 1}]}`, `{a: [{k: 1, v: x}, {k: 2}, {k: 1, v: x}]}`},
		"set with a computed key":      {step(ir.Set, "a[k=$object.b].v", "x"), `{b: 7}`, `{b: 7, a: [{k: 7, v: x}]}`},
		"set replaces the item":        {step(ir.Set, "a[*]|", "$item + 1"), `{a: [1, 2]}`, `{a: [2, 3]}`},
		"each only selects":            {step(ir.Set, "a[k=2]|v", "x"), `{a: [{k: 1}]}`, `{a: [{k: 1}]}`},
		"each has item and parent":     {step(ir.Set, "a[*].b[*]|v", "$parent.k + item.k"), `{a: [{k: p, b: [{k: q}]}, {}]}`, `{a: [{k: p, b: [{k: q, v: pq}]}, {}]}`},
		"items see the earlier object": {step(ir.Set, "a[*]|v", "$object.a.filter(i, has(i.v)).size()"), `{a: [{}, {}]}`, `{a: [{v: 0}, {v: 0}]}`},
		"a value is a copy":            {step(ir.Set, "a.b", "$object.a"), `{a: {c: 1}}`, `{a: {c: 1, b: {c: 1}}}`},
		"a whole double is an int":     {step(ir.Set, "a", "$[2.0, 2.5]"), `{}`, `{a: [2, 2.5]}`},
		"a null value":                 {step(ir.Set, "a", "$null"), `{}`, `!it gives null`},
		"a value that is no JSON":      {step(ir.Set, "a", `$duration("1s")`), `{}`, `!is not JSON`},
		"an infinite value":            {step(ir.Set, "a", `$1.0 / 0.0`), `{}`, `!is not JSON`},
		"a condition that is no bool":  {step(ir.Set, "a", "1", when("object.b")), `{b: 1}`, `!gives int, not bool`},
		"conditions stop at the first": {step(ir.Set, "a", "1", when("false"), when("object.b")), `{}`, `{}`},
		"default leaves false":         {step(ir.Default, "a", "true"), `{a: false}`, `{a: false}`},
		"default fills null":           {step(ir.Default, "a", "[]"), `{a: null}`, `{a: []}`},
		"default's unused value":       {step(ir.Default, "a", "$object.missing"), `{a: 1}`, `{a: 1}`},
		"default of a whole item":      {step(ir.Default, "a[=x]", "x"), `{a: [w]}`, `{a: [w, x]}`},
		"remove creates nothing":       {step(ir.Remove, "a[k=1].b.c", ""), `{}`, `{}`},
		"remove leaves an empty list":  {step(ir.Remove, "a[k=1]", ""), `{a: [{k: 1}, {k: 1}]}`, `{a: []}`},
		"remove of the step's items":   {step(ir.Remove, "a[*]|", "", when("item != 2")), `{a: [1, 2, 3, 4]}`, `{a: [2]}`},
		"merge":                        {step(ir.Merge, "a", "$object.b"), `{a: {p: 1, q: 1}, b: {q: 2}}`, `{a: {p: 1, q: 2}, b: {q: 2}}`},
		"merge of nothing":             {step(ir.Merge, "a", "${}"), `{}`, `{}`},
		"merge of a list":              {step(ir.Merge, "a", "$[1]"), `{}`, `!not a map`},
		"addAll in turn":               {step(ir.AddAll, "a", "$[2, 1, 2, 3]"), `{a: [1]}`, `{a: [1, 2, 3]}`},
		"addAll by identity":           {step(ir.AddAll, "a", "[{name: p}, {name: q}]", keyedByName), `{a: [{name: p, v: 1}]}`, `{a: [{name: p, v: 1}, {name: q}]}`},
		"removeAll":                    {step(ir.RemoveAll, "a", "$[1, 3]"), `{a: [1, 2, 1, 3]}`, `{a: [2]}`},
		"a guard lets a fixed point":   {step(ir.Set, "a", "$object.a.lowerAscii()", guarded), `{a: UP}`, `{a: up}`},
		"a guard stops a drift":        {step(ir.Set, "a", "$object.a + 1", guarded), `{a: 1}`, `!would change its own result again`},
	} {
		t.Run(name, func(t *testing.T) { expect(t, request(c.object, ""), c.want, mutation("m", ir.Match{}, c.step)) })
	}
}

func TestAKeyHoldsInEachSpelling(t *testing.T) {
	s := step(ir.Default, "a[protocol=TCP].v", "new")
	key := &s.Edits[0].Path[1].Items.Where[0]
	key.Default, key.Stored = "TCP", &ir.Value{Const: "tcp"}
	expect(t, request(`{a: [{}, {protocol: tcp}, {protocol: UDP}]}`, ""),
		`{a: [{v: new}, {protocol: tcp, v: new}, {protocol: UDP}]}`, mutation("m", ir.Match{}, s))
}

func TestALongListIsSearchedAsItIsNow(t *testing.T) {
	filler := strings.Repeat("{k: other}, ", 40)
	expect(t, request("{a: ["+filler+"{k: old}, {k: gone}]}", ""), "{a: ["+filler+"{k: renamed, v: 1}, {k: new, v: 2}, {k: old, v: 3}, {k: last, v: 5}]}",
		mutation("m", ir.Match{},
			step(ir.Set, "a[k=new].v", "1"), step(ir.Set, "a[k=new].v", "2"),
			step(ir.Set, "a[k=old].k", "renamed"), step(ir.Set, "a[k=renamed].v", "1"), step(ir.Set, "a[k=old].v", "3"),
			step(ir.Remove, "a[k=gone]", ""), step(ir.Set, "a[k=last].v", "4"), step(ir.Set, "a[k=last].v", "5")))
}

func TestAMutationThatUndoesItselfRecordsNothing(t *testing.T) {
	m := mutation("m", ir.Match{}, step(ir.Set, "a", "1"), step(ir.Set, "a", "2"))
	expect(t, request(`{a: 2}`, ""), `{a: 2}`, m)
	expect(t, request(`{a: 1}`, ""), `{a: 2}`, m)
}

func TestRestoreGivesTheStoredValueAndPosition(t *testing.T) {
	for name, c := range map[string]struct {
		step                 ir.Step
		object, stored, want string
	}{
		"a changed leaf":            {step(ir.Restore, "a.b", ""), `{a: {b: 2}}`, `{a: {b: 1}}`, `{a: {b: 1}}`},
		"a dropped leaf":            {step(ir.Restore, "a.b", ""), `{}`, `{a: {b: 1, c: 1}}`, `{a: {b: 1}}`},
		"a forged leaf":             {step(ir.Restore, "a.b", ""), `{a: {b: 2}}`, `{}`, `{a: {}}`},
		"a moved item's leaf":       {step(ir.Restore, "named[*]|v", ""), `{named: [{name: q}, {name: r, v: 3}]}`, `{named: [{name: p, v: 1}, {name: q, v: 2}]}`, `{named: [{name: q, v: 2}, {name: r}]}`},
		"equal items stay":          {step(ir.Restore, "a[=x]", ""), `{a: [w, x]}`, `{a: [x, w]}`, `{a: [w, x]}`},
		"a changed item":            {step(ir.Restore, "a[k=1]", ""), `{a: [w, {k: 1}, z, {k: 1}]}`, `{a: [{k: 1, v: 1}]}`, `{a: [w, {k: 1, v: 1}, z]}`},
		"at the stored index":       {step(ir.Restore, "a[=x]", ""), `{a: [p, q, r]}`, `{a: [p, x]}`, `{a: [p, x, q, r]}`},
		"at the end":                {step(ir.Restore, "a[=x]", ""), `{a: [p]}`, `{a: [p, q, x]}`, `{a: [p, x]}`},
		"before a follower":         {step(ir.Restore, "a[=x]", ""), `{a: [r, s]}`, `{a: [p, q, x, r]}`, `{a: [x, r, s]}`},
		"after a predecessor":       {step(ir.Restore, "a[=x]", ""), `{a: [z, p, q]}`, `{a: [p, x, q]}`, `{a: [z, p, x, q]}`},
		"between duplicates":        {step(ir.Restore, "a[=x]", ""), `{a: [p, p]}`, `{a: [p, x, p]}`, `{a: [p, x, p]}`},
		"a selector before the end": {step(ir.Restore, "a[k=1].v", ""), `{}`, `{a: [{k: 1, v: 1, w: 1}]}`, `{a: [{k: 1, v: 1, w: 1}]}`},
		"an omitted value":          {step(ir.RestoreOmitted, "a", ""), `{}`, `{a: 1}`, `{a: 1}`},
		"an explicit edit stands":   {step(ir.RestoreOmitted, "a[k=1]", ""), `{a: [{k: 1}]}`, `{a: [{k: 1, v: 1}]}`, `{a: [{k: 1}]}`},
		"new items go":              {step(ir.RemoveNew, "named[*]|", ""), `{named: [{name: q}, {name: p, v: 2}]}`, `{named: [{name: p}]}`, `{named: [{name: p, v: 2}]}`},
		"new whole items go":        {step(ir.RemoveNew, "a[*]|", ""), `{a: [q, p]}`, `{a: [p]}`, `{a: [p]}`},
		"only new items are walked": {step(ir.Set, "named[new]|v", "1"), `{named: [{name: q}, {name: p}]}`, `{named: [{name: p}]}`, `{named: [{name: q, v: 1}, {name: p}]}`},
	} {
		t.Run(name, func(t *testing.T) { expect(t, request(c.object, c.stored), c.want, mutation("m", ir.Match{}, c.step)) })
	}
}

func TestThePatchAlwaysLeadsToTheObject(t *testing.T) {
	values := rapid.SampledFrom([]string{"1", "x", "{}", "[]", "{k: 1}", "[{k: 1}, {k: 2}]", "$object.a", "$item", "[1, 2]"})
	ops := rapid.SampledFrom([]ir.Op{ir.Set, ir.Default, ir.Remove, ir.Merge, ir.AddAll, ir.RemoveAll, ir.Restore, ir.RestoreOmitted})
	places := rapid.SampledFrom([]string{"a", "a.k", "b", "b[k=1]", "b[k=2].k", "b[k=1].b[k=1].a.k", "b[a.k=1].a.v", "b[*]|", "b[*]|a.k", "b[*].b[*]|", "b[k=1]|b[=1]"})
	objects := rapid.SampledFrom([]string{
		`{}`, `{a: null, b: null}`, `{a: {k: 1}, b: []}`, `{b: [{k: 1}, {k: 2, a: {}}, {k: 1, b: [{k: 1}, 1, 1]}]}`, `{a: [1], b: [{b: [1]}, {k: 1}]}`,
	})
	rapid.Check(t, func(t *rapid.T) {
		var mutations []ir.Mutation
		for i := range rapid.IntRange(1, 3).Draw(t, "mutations") {
			steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) ir.Step {
				return step(ops.Draw(t, "op"), places.Draw(t, "place"), values.Draw(t, "value"))
			}), 1, 2).Draw(t, "steps")
			mutations = append(mutations, mutation(fmt.Sprint(i), ir.Match{}, steps...))
		}
		_, _ = mutate(t, request(objects.Draw(t, "object"), objects.Draw(t, "stored")), mutations...)
	})
}

func TestImagesAreRewrittenOnce(t *testing.T) {
	const digest = "sha256:abc"
	for _, c := range []struct {
		rewrite     ir.Image
		image, want string
	}{
		{ir.Image{Registry: "m.example"}, "nginx", "m.example/library/nginx"},
		{ir.Image{Registry: "m.example"}, "index.docker.io/nginx:1@" + digest, "m.example/library/nginx:1@" + digest},
		{ir.Image{Registry: "m.example"}, "localhost:5000/app", "m.example/app"},
		{ir.Image{Registry: "m.example"}, "Host/app", "m.example/app"},
		{ir.Image{Registry: "m.example/hub"}, "team/app", "m.example/hub/team/app"},
		{ir.Image{Registry: "m.example/hub"}, "m.example/hubris", "m.example/hub/hubris"},
		{ir.Image{Registry: "docker.io"}, "nginx", "nginx"},
		{ir.Image{Registry: "m.example", From: []string{"docker.io/library"}}, "nginx", "m.example/library/nginx"},
		{ir.Image{Registry: "m.example", From: []string{"docker.io"}}, "docker.io.evil.example/a", "docker.io.evil.example/a"},
		{ir.Image{Registry: "m.example/hub", Repository: "b"}, "m.example/hub/a:1", "m.example/hub/b:1"},
		{ir.Image{Repository: "b/c"}, "q.example/a:1", "q.example/b/c:1"},
		{ir.Image{Tag: "2"}, "host:5000/a@" + digest, "host:5000/a:2"},
		{ir.Image{Digest: digest}, "nginx:1", "nginx:1@" + digest},
		{ir.Image{Tag: "2", Digest: digest}, "nginx:1@sha256:old", "nginx:2@" + digest},
		{ir.Image{Registry: "docker.io", Digest: digest, AsWritten: true}, "nginx:1", "docker.io/nginx@" + digest},
	} {
		got := eval.RewriteImage(c.image, &c.rewrite)
		if again := eval.RewriteImage(got, &c.rewrite); got != c.want || again != got {
			t.Errorf("%+v makes %s into %s and then %s, want %s", c.rewrite, c.image, got, again, c.want)
		}
	}
}
