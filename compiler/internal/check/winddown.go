package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// holdingFields are the lists in metadata whose entries keep an object from going away.
var holdingFields = []string{"finalizers", "ownerReferences"}

// WindingDown names the Exceptions that let an object be scaled down and deleted.
const WindingDown = "winding-down"

func onUpdate(name string, condition *celast.Node) ir.Exception {
	return ir.Exception{Name: name, Operations: []ir.Operation{ir.Update}, Match: ir.Match{When: totalExpr(condition)}}
}

// onlyRemoves is the condition that an UPDATE takes entries out of some of those
// holdingFields, and changes nothing else. The cheap test of the sizes comes first.
func onlyRemoves(fields []string) *celast.Node {
	if len(fields) == 0 {
		return celast.Literal(false)
	}
	now, before := celast.Ident(ir.VarObject), celast.Ident(ir.VarOldObject)
	var shrinks []*celast.Node
	for _, field := range fields {
		path := []string{"metadata", field}
		shrinks = append(shrinks, celast.Snippet("size(_0) < size(_1)", now.FindOr(path, emptyList), before.FindOr(path, emptyList)))
	}
	// The server owns the other fields of metadata.
	others := slices.DeleteFunc(slices.Concat(holdingFields, []string{"labels", "annotations", "generateName"}),
		func(field string) bool { return slices.Contains(fields, field) })
	rest := celast.Snippet(`_0.all(f, dyn(object).?metadata[?f].orValue([]).all(entry, entry in dyn(oldObject).?metadata[?f].orValue([]))) &&
		_1.all(f, dyn(object).?metadata[?f] == dyn(oldObject).?metadata[?f])`, celast.Literal(fields), celast.Literal(others))
	return celast.And(celast.Or(shrinks...), rest, sameExcept("metadata"))
}

// sameExcept is the condition that an UPDATE changes no field at the top of the object but these.
func sameExcept(fields ...string) *celast.Node {
	return celast.Snippet(`dyn(oldObject).all(field, field in _0 || field in dyn(object)) &&
		dyn(object).all(field, field in _0 || field in dyn(oldObject) && dyn(object)[field] == dyn(oldObject)[field])`, celast.Literal(fields))
}

// windingDown returns the Exception for the UPDATEs that pass whatever existing says,
// unless the policy's Unchanged lets them through already.
func (p *policy) windingDown(compiled *ir.Policy, at *exprContext) []ir.Exception {
	if !p.matches(ir.Update) {
		return nil
	}
	// What is read for a message alone decides nothing.
	decisive := effects.Reads(compiled.Match.When)
	for _, check := range compiled.Checks {
		check.Message = ir.Value{}
		decisive = append(decisive, effects.CheckReads(check)...)
	}
	var all []ir.Read
	for _, v := range at.envs {
		all = append(all, *v.reads...)
	}
	free := unreadHoldingFields(decisive)
	if compiled.Unchanged != nil && slices.Equal(free, unreadHoldingFields(all)) {
		return nil
	}
	releases := onlyRemoves(free)
	if readsUser(decisive) {
		releases = celast.And(releases, celast.Or(celast.Snippet("has(oldObject.metadata.deletionTimestamp)"), kube.ByController()))
	}
	if compiled.Unchanged == nil {
		releases = celast.Or(releases, celast.And(kube.ByController(), unchanged(withOldReads(at), false).Tree()))
	}
	return []ir.Exception{onUpdate(WindingDown, releases)}
}

func unreadHoldingFields(reads []ir.Read) []string {
	return slices.DeleteFunc(slices.Clone(holdingFields), func(field string) bool {
		path := ir.Fields("metadata", field)
		return slices.ContainsFunc(reads, func(read ir.Read) bool {
			return effects.Sees(read, ir.VarObject, path) || effects.Sees(read, ir.VarOldObject, path)
		})
	})
}

// withOldReads returns a context in which what was read of the stored object counts as read of the new one.
func withOldReads(at *exprContext) *exprContext {
	derived := at.derive()
	for _, v := range derived.envs {
		v.reads = new(mapped(*v.reads, func(read ir.Read) ir.Read {
			if read.Root == ir.VarOldObject {
				read.Root = ir.VarObject
			}
			return read
		}))
	}
	return derived
}
