package rego

import (
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// A translator holds the state of one attempt at a translation.
type translator struct {
	*Template
	*strategy
	input   value
	stored  func(apiVersion, kind string) ([]StoredKind, error)
	sources map[string]StoredKind
	minor   int

	at       *ast.Location // the Rego being translated
	facts    *expr.Facts   // the guards around the plan being built
	loops    []expr.ID     // the collections of the loops around it
	shares   []expr.ID     // the values that are shared around it
	order    order         // what its consumer makes of repeated results, and of their order
	target   string        // the variable being assigned, if it has a name
	steps    int
	unrolled int // the length of the longest loop that was unrolled
}

// A strategy holds the choices that a failed attempt can revise. The first attempt goes for the shortest CEL.
type strategy struct {
	// unrollLimit is the size up to which a loop over constants becomes one branch for each.
	unrollLimit int
	// keepConstants has constants stay apart, in a branch each and whatever the unrollLimit, because an operand needs them to be known.
	keepConstants bool
	// exact holds the sites whose text or order turned out to decide more than a message.
	exact map[site]bool
	// listsNamespaces keeps namespaceObject from standing in for data.inventory, and tookOwnNamespace says that it has.
	listsNamespaces, tookOwnNamespace bool
}

// A site is a place in the Rego.
type site struct {
	module       string
	line, column int
}

// An order says how much of a plan's sequence of results matters.
type order int

const (
	asSet order = iota
	asBag       // how often each result comes, but not when
	asSequence
)

// maxSteps bounds the work of an attempt: inlining functions can take exponential time.
const maxSteps = 200_000

// shortLoop is the unrollLimit of last resort.
const shortLoop = 2

// errRevised ends an attempt that has changed the strategy.
var errRevised = errors.New("the strategy was revised")

// An abort unwinds an attempt from any depth of continuations. It never leaves run.
type abort struct{ err error }

func newTranslator(template *Template, parameters ast.Value, target Target, how *strategy) *translator {
	return &translator{
		Template: template, strategy: how, input: input(parameters, target), minor: target.Minor, at: template.main.Location,
		stored: target.Stored, sources: map[string]StoredKind{},
	}
}

func (t *translator) run() (translation Translation, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			// A bug here or in one of OPA's functions costs one template, not the whole compilation.
			err = errorAt(t.at, fmt.Sprint("the translator crashed: ", r))
		}
	}()
	variables, violations, err := expr.Tree(t.violations())
	if err != nil {
		t.tooLarge()
	}
	return Translation{Variables: variables, Violations: violations, Inventory: t.sources}, nil
}

// refuse ends the translation at a construct that has no exact CEL form.
func (t *translator) refuse(format string, args ...any) {
	err := errorAt(t.at, fmt.Sprintf(format, args...))
	err.Unsupported = true
	panic(abort{err})
}

func (t *translator) step() {
	if t.steps++; t.steps > maxSteps {
		t.tooLarge()
	}
}

func (t *translator) tooLarge() {
	if t.unrolled > shortLoop && !t.keepConstants {
		t.unrollLimit = shortLoop
		panic(abort{errRevised})
	}
	t.refuse("%v", expr.ErrTooLarge)
}

// known returns an operand that CEL needs as a constant.
func (t *translator) known(v value, what string) ast.Value {
	c, ok := v.(constant)
	if !ok && !t.keepConstants {
		t.keepConstants = true
		panic(abort{errRevised})
	}
	if !ok {
		t.refuse("%s depends on the request, and is translated only if it follows from the parameters", what)
	}
	return c.Value
}

// needExact has the sites translated again, this time refusing at run time what they cannot reproduce.
func (t *translator) needExact(sites []site) {
	for _, s := range sites {
		if t.exact[s] {
			t.refuse("the result depends on a text or an order that CEL cannot reproduce exactly")
		}
	}
	for _, s := range sites {
		t.exact[s] = true
		panic(abort{errRevised})
	}
}

func (t *translator) site() site { return site{t.at.File, t.at.Row, t.at.Col} }

// locate sets the place that errors name, until the returned function is called.
func (t *translator) locate(at *ast.Location) (restore func()) {
	before := t.at
	if at != nil && at.Row > 0 {
		t.at = at
	}
	return func() { t.at = before }
}

// solve builds a plan of its own, for a consumer that needs the given order.
func (t *translator) solve(o order, build func() plan) plan {
	defer func(before order) { t.order = before }(t.order)
	t.order = o
	return build()
}

// detached builds a plan that relies on no guard around it, so that it is the same CEL wherever it is used.
func (t *translator) detached(build func() plan) plan {
	defer func(before *expr.Facts) { t.facts = before }(t.facts)
	t.facts = nil
	return build()
}

// sourceName returns what the policy's author called a variable that OPA's compiler has renamed.
func (t *translator) sourceName(v ast.Var) string {
	if original, ok := t.compiler.RewrittenVars[v]; ok {
		v = original
	}
	if v.IsGenerated() || v.IsWildcard() {
		return ""
	}
	return string(v)
}
