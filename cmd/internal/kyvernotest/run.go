// Package kyvernotest runs Kyverno's test files against what admitc compiles. As in
// Kyverno's CLI, an object is judged as it is written, without API defaults.
package kyvernotest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/suite"
	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/kyverno"
	"admitc.dev/admitc/compiler/spec"
)

// NotCompiled starts the failure of each case whose policies do not compile.
const NotCompiled = "the policies do not compile: "

// Run runs the test in a file. Its error is a file that cannot be read.
func Run(ctx context.Context, file string, target kube.Version) ([]suite.Case, error) {
	r := runner{folder: folder(filepath.Dir(file))}
	if err := r.load(filepath.Base(file), target); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var cases []suite.Case
	for _, e := range r.Results {
		names := e.Resources
		if e.Resource != "" || len(names) == 0 {
			names = append(names, e.Resource)
		}
		for _, name := range names {
			c := suite.Case{Suite: cmp.Or(r.Metadata.Name, r.Name), Name: path.Join(e.Policy, e.Rule, e.Kind, name), Pos: diag.Pos{File: file, Line: 1, Column: 1}}
			if c.Failures = r.notCompiled; c.Failures == nil {
				r.judge(ctx, e, name, &c)
			}
			cases = append(cases, c)
		}
	}
	return cases, nil
}

type runner struct {
	test
	folder      folder
	user        user
	objects     []map[string]any
	rules       []kyverno.Rule
	mutates     map[string]bool
	admitter    *admit.Admitter
	notCompiled []string
}

func (r *runner) load(name string, target kube.Version) (err error) {
	if err := r.folder.decode(name, &r.test); err != nil {
		return err
	}
	if err := errors.Join(r.folder.decode(r.ValuesFile, &r.Values), r.folder.decode(r.UserFile, &r.user)); err != nil {
		return err
	}
	if r.objects, err = r.folder.objects(r.Resources...); err != nil {
		return err
	}
	sources, err := r.folder.read(slices.Concat(r.Policies, r.Exceptions)...)
	if err != nil {
		return err
	}
	specs := build.Load(sources)
	rules, problems := kyverno.TranslateForTests(specs.Set, target)
	r.rules, specs.Diagnostics = rules, append(specs.Diagnostics, problems...)
	// A test has no cluster, and so no namespace to spare.
	specs.Set.Environments = []spec.Environment{{Name: spec.Text{Value: "test"}, Kubernetes: spec.Text{Value: target.String()}, ExcludeNamespaces: []spec.Text{}}}
	specs.Set.Broken, r.mutates = nil, map[string]bool{}
	for _, m := range specs.Set.Mutations {
		r.mutates[m.Name.Value] = true
	}
	result, err := specs.Compile(compiler.Options{})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(result.Diagnostics, func(d *diag.Diagnostic) bool { return d.Severity == diag.Error }); i >= 0 {
		r.notCompiled = []string{NotCompiled + result.Diagnostics[i].String()}
		return nil
	}
	r.admitter, err = result.Admitter()
	return err
}

// judge holds each resource of that name, or each of the kind if there is no name, to the expectation.
func (r *runner) judge(ctx context.Context, e expectation, name string, c *suite.Case) {
	var specs []string
	for _, rule := range r.rules {
		named := []string{rule.Rule, "autogen-" + rule.Rule, "autogen-cronjob-" + rule.Rule}
		if rule.Policy == path.Base(e.Policy) && (rule.Rule == "" || e.Rule == "" || slices.Contains(named, e.Rule)) {
			specs = append(specs, rule.Name)
		}
	}
	if specs == nil {
		// Kyverno passes over a rule that its policy lacks, but not a policy that is missing.
		if c.Skipped = slices.ContainsFunc(r.rules, func(rule kyverno.Rule) bool { return rule.Policy == path.Base(e.Policy) }); !c.Skipped {
			c.Failures = []string{"there is no policy " + e.Policy}
		}
		return
	}
	found := slices.DeleteFunc(slices.Clone(r.objects), func(object map[string]any) bool {
		o := unstructured.Unstructured{Object: object}
		return name != "" && name != o.GetName() && name != cmp.Or(o.GetNamespace(), "default")+"/"+o.GetName()
	})
	// Kyverno does not compare kinds, so a test may name the wrong one.
	if ofKind := slices.DeleteFunc(slices.Clone(found), func(o map[string]any) bool { return o["kind"] != path.Base(e.Kind) }); len(ofKind) > 0 {
		found = ofKind
	}
	if len(found) == 0 {
		c.Failures = []string{"there is no such resource"}
	}
	for _, object := range found {
		request, possible := r.request(e, object)
		if !possible {
			c.Skipped = true
			continue
		}
		if err := r.expect(ctx, e, request, specs); errors.Is(err, admit.ErrNoUser) {
			c.Skipped = true // Kyverno would send a user without a name or groups, which no server does.
		} else if err != nil {
			c.Failures = append(c.Failures, err.Error())
		}
	}
}

// request reports false if the test gives a value to a variable other than the operation, which a compiled policy cannot take.
func (r *runner) request(e expectation, object map[string]any) (admit.Request, bool) {
	o := unstructured.Unstructured{Object: object}
	request := admit.Request{Object: object, NoDefaults: true, User: r.user.Info}
	given, operation := r.Values.of(e, o.GetName()), e.Operation
	if written, found := given["request.operation"]; found && operation == "" {
		operation = strings.Trim(string(written), `"`)
	}
	delete(given, "request.operation")
	if request.Delete = operation == "DELETE"; operation == "UPDATE" {
		request.OldObject = o.DeepCopy().Object
	}
	namespace := cmp.Or(o.GetNamespace(), "default")
	for _, n := range r.Values.NamespaceLabels {
		if n.Name == namespace {
			request.NamespaceLabels = n.Labels
		}
	}
	for _, n := range r.Values.Namespaces {
		if (&unstructured.Unstructured{Object: n}).GetName() == namespace {
			request.Namespace = n
		}
	}
	return request, len(given) == 0
}
