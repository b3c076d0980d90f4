// Package suite runs Tests, and reports their cases and what they left unexercised.
package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// Case is the outcome of one case.
type Case struct {
	Suite string `json:"suite"`
	Name  string `json:"name"`
	diag.Pos
	// Failures are the expectations that were not met. Each may have several lines.
	Failures []string `json:"failures,omitempty"`
	Skipped  bool     `json:"skipped,omitempty"`
}

// Runner runs Tests.
type Runner struct {
	Targets *Targets
	// Request holds what the requests have in common.
	Request admit.Request
	// Selects tells which cases to run.
	Selects func(suite, name string) bool

	// Problems are the errors in the Tests themselves, and in the files that they name.
	Problems diag.List
	// Sources are those files.
	Sources  []spec.Source
	Coverage Coverage
}

// Run runs the sound cases of a Test, and adds the others to Problems.
func (r *Runner) Run(ctx context.Context, test spec.Test) (cases []Case) {
	for _, rule := range test.Rules {
		if known := r.Targets.Specs.Set.RuleNames(); !slices.Contains(known, rule.Value) {
			r.Problems.Errorf(diag.Spec, rule.Pos, "there is no Policy or Mutation %q%s", rule.Value, diag.DidYouMean(rule.Value, known))
			return nil
		}
	}
	names := map[string]bool{}
	for _, c := range test.Cases {
		if names[c.Name.Value] {
			r.Problems.Errorf(diag.Spec, c.Name.Pos, "Test %s has two cases named %q", test.Name.Value, c.Name.Value)
		}
		names[c.Name.Value] = true
		if !r.Selects(test.Name.Value, c.Name.Value) {
			continue
		}
		if !c.Environment.Given() {
			c.Environment = test.Environment
		}
		c.Inventory = slices.Concat(test.Inventory, c.Inventory)
		if failures, ran := r.runCase(ctx, c, spec.Strings[string](test.Rules)); ran {
			cases = append(cases, Case{Suite: test.Name.Value, Name: c.Name.Value, Pos: c.Pos, Failures: failures})
		}
	}
	return cases
}

func (r *Runner) runCase(ctx context.Context, c spec.TestCase, rules []string) (failures []string, ran bool) {
	known := len(r.Problems)
	request := r.request(c)
	if expectsNothing(c.Expect) {
		r.Problems.Errorf(diag.Spec, cmp.Or(c.Expect.Pos, c.Pos), "case %q expects nothing, so it cannot fail", c.Name.Value).
			Fix = "expect a verdict, violations, mutations, an object or an error"
	}
	target, err := r.Targets.For(c.Environment.Value, rules)
	if err != nil {
		r.Problems.Errorf(diag.Spec, cmp.Or(c.Environment.Pos, c.Pos), "%v", err).Fix = "set `environment` in the Test or in the case"
	}
	if target == nil {
		return nil, false
	}
	request.Inventory = r.inventory(c, target.Admitter, request)
	if r.refuseUnknownFields(c, target.Admitter, request.Object); len(r.Problems) > known {
		return nil, false
	}

	request.Trace = r.Coverage.of(target.Program)
	result, err := target.Admitter.Admit(ctx, request)
	if err != nil {
		problem := r.Problems.Errorf(diag.Spec, c.Pos, "case %q: %v", c.Name.Value, err)
		if errors.Is(err, admit.ErrNoUser) {
			problem.Fix = "give the case a `user`"
		} else if errors.Is(err, admit.ErrNoAuthorizer) {
			problem.Fix = "give the case `authorizer: allow` or `deny`"
		}
		return nil, false
	}
	return unmet(c.Expect, result), true
}

// refuseUnknownFields keeps a misspelt field, which is always absent, from letting a case pass.
func (r *Runner) refuseUnknownFields(c spec.TestCase, admitter *admit.Admitter, object map[string]any) {
	if c.NoDefaults != nil && *c.NoDefaults {
		return // no schema is applied
	}
	for _, field := range admitter.UnknownFields(object) {
		r.Problems.Errorf(diag.Schema, c.Pos, "the object of case %q has the %s", c.Name.Value, field)
	}
	if c.Expect.Object == nil {
		return
	}
	plain, _ := c.Expect.Object.Plain()
	if expected, isMap := plain.(map[string]any); isMap {
		expected["apiVersion"], expected["kind"] = object["apiVersion"], object["kind"]
		for _, field := range admitter.UnknownFields(expected) {
			r.Problems.Errorf(diag.Schema, c.Expect.Object.Pos, "case %q expects the %s", c.Name.Value, field)
		}
	}
}

func (r *Runner) request(c spec.TestCase) admit.Request {
	request := r.Request
	request.Object = r.object("object", c.Object, c.ObjectFile)
	request.OldObject = r.object("oldObject", c.OldObject, c.OldObjectFile)
	request.Delete = c.Delete != nil && *c.Delete
	request.NoDefaults = c.NoDefaults != nil && *c.NoDefaults
	if c.Object == nil && !c.ObjectFile.Given() {
		r.Problems.Errorf(diag.Spec, c.Pos, "case %q needs an object or an objectFile", c.Name.Value)
	}

	request.NamespaceLabels = map[string]string{}
	for key, value := range c.NamespaceLabels {
		request.NamespaceLabels[key] = value.Value
	}
	if len(c.NamespaceAnnotations) > 0 {
		annotations := map[string]any{}
		for key, value := range c.NamespaceAnnotations {
			annotations[key] = value.Value
		}
		request.Namespace = map[string]any{"metadata": map[string]any{"annotations": annotations}}
	}
	if request.Subresource = c.Subresource.Value; c.Authorizer.Given() {
		request.Authorize = admit.Answering(c.Authorizer.Value == "allow")
	}
	if c.User.Given() {
		request.User = &authenticationv1.UserInfo{Username: c.User.Value}
		request.User.Groups = spec.Strings[string](c.Groups)
	} else if len(c.Groups) > 0 {
		r.Problems.Errorf(diag.Spec, c.Groups[0].Pos, "groups need a user")
	}
	return request
}

// object returns nil if there is none, and after an error.
func (r *Runner) object(field string, inline *spec.Value, file spec.Text) map[string]any {
	switch {
	case inline != nil && file.Given():
		r.Problems.Errorf(diag.Spec, file.Pos, "give %[1]s or %[1]sFile, not both", field)
	case inline != nil:
		plain, _ := inline.Plain()
		object, _ := plain.(map[string]any)
		return object
	case file.Given():
		return r.objectFile(file)
	}
	return nil
}

func (r *Runner) objectFile(file spec.Text) map[string]any {
	objects, sound := r.objectsIn(file)
	if len(objects) == 1 {
		return objects[0].Content
	}
	if sound {
		r.Problems.Errorf(diag.Spec, file.Pos, "%s holds %d objects, and a case takes one", file.Value, len(objects))
	}
	return nil
}

func (r *Runner) objectsIn(file spec.Text) (objects []manifest.Object, sound bool) {
	path := filepath.FromSlash(file.Value)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file.Pos.File), path)
	}
	sources, err := build.Read([]string{path}, bytes.NewReader(nil))
	if err != nil {
		r.Problems.Errorf(diag.Spec, file.Pos, "%v", err)
		return nil, false
	}
	r.Sources = append(r.Sources, sources...)
	objects, problems := manifest.ReadAll(sources)
	r.Problems = append(r.Problems, problems...)
	return objects, len(problems) == 0
}
