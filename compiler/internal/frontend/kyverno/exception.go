package kyverno

import (
	"cmp"
	"path"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// exception is a PolicyException of kyverno.io. It becomes part of its rules' conditions,
// since admitc's own Exceptions also reach the children of what they match.
type exception struct {
	Rules []struct {
		Policy string   `spec:"policyName,required"`
		Names  []string `spec:"ruleNames,required"`
	} `spec:"exceptions,required"`
	Match       selection   `spec:"match,required"`
	Conditions  *spec.Value `spec:"conditions,literal"`
	PodSecurity *spec.Value `spec:"podSecurity,literal"`
	Background  any         `spec:"background"`
}

// celException is a PolicyException of policies.kyverno.io.
type celException struct {
	Policies []struct {
		Name string `spec:"name,required"`
		Kind string `spec:"kind,required"`
	} `spec:"policyRefs,required"`
	MatchConditions []spec.Variable `spec:"matchConditions"`
	Images          *spec.Value     `spec:"images,literal"`
	AllowedValues   *spec.Value     `spec:"allowedValues,literal"`
	ReportResult    any             `spec:"reportResult"`
}

func (t *translator) exception(d spec.Document) {
	if d.Group() == celGroup {
		if e := (celException{}); t.Decode(d, &e) {
			t.celExceptions = append(t.celExceptions, e)
		}
	} else if e := (exception{}); t.Decode(d, &e) {
		t.exceptions = append(t.exceptions, e)
	}
}

func (t *translator) celExcused(c *admissionpolicy.Compiler, d spec.Document) *celast.Node {
	some := sym.False
	for _, e := range t.celExceptions {
		for _, ref := range e.Policies {
			if ref.Name != d.Name().Value || ref.Kind != d.Kind {
				continue
			}
			if partial := cmp.Or(e.Images, e.AllowedValues); partial != nil {
				c.Refuse(partial.Pos, "its PolicyException excuses only some images or values")
			}
			some = celast.Or(some, c.AllOf(e.MatchConditions))
		}
	}
	return some
}

// excused is the condition that a PolicyException covers the request. One for controllers names the generated rule.
func (c *compiler) excused() *celast.Node {
	// An exception's kinds and variables are not extended to controllers.
	plain := *c
	plain.Compiler = &admissionpolicy.Compiler{Rule: c.Rule}
	some := sym.False
	for _, e := range c.t.exceptions {
		var kinds []dialect.Kind
		for _, named := range e.Rules {
			for _, kind := range c.target.Kinds {
				if named.Policy == path.Join(namespaceOf(c.From), c.From.Name().Value) && len(named.Names) > 0 &&
					matchesAny(named.Names, celast.Literal(c.nameFor(kind))).IsBool(true) {
					kinds = append(kinds, kind)
				}
			}
		}
		if kinds == nil {
			continue
		}
		if e.PodSecurity != nil {
			c.Refuse(e.PodSecurity.Pos, "its PolicyException excuses only some controls")
		}
		some = sym.Or(some, sym.And(c.target.KindIn(kinds), plain.selects(e.Match), plain.newScope().conditions(e.Conditions).sure()))
	}
	return some
}

// nameFor returns the name under which Kyverno applies the rule to a kind.
func (c *compiler) nameFor(kind dialect.Kind) string {
	const longest = 63
	if !slices.Contains(c.Controllers, kind) {
		return c.rule.Name.Value
	}
	name := "autogen-" + c.rule.Name.Value
	if kind.Name == "CronJob" {
		name = "autogen-cronjob-" + c.rule.Name.Value
	}
	return name[:min(len(name), longest)]
}
