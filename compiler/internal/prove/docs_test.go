package prove_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"admitc.dev/admitc/compiler/internal/prove"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

var (
	diffBlock = regexp.MustCompile("(?s)```diff\n(.*?)```")
	textBlock = regexp.MustCompile("(?s)```text\n(.*?)```")
	codeConst = regexp.MustCompile(`Code = "(.*)"`)
)

func TestEveryCodeHasAnExampleAndAFixThatHold(t *testing.T) {
	sections := strings.Split(readFile(t, "docs/diagnostics.md"), "\n## ")
	for _, found := range codeConst.FindAllStringSubmatch(readFile(t, "compiler/diag/diag.go"), -1) {
		code := found[1]
		t.Run(code, func(t *testing.T) {
			i := slices.IndexFunc(sections, func(section string) bool { return strings.HasPrefix(section, code+"\n") })
			if i < 0 || !diffBlock.MatchString(sections[i]) {
				t.Fatal("the code has no section with an example")
			}
			example := diffBlock.FindStringSubmatch(sections[i])[1]
			problems, printed := compileWithout(example, "+")
			if !slices.ContainsFunc(problems, func(d *diag.Diagnostic) bool { return string(d.Code) == code }) {
				t.Errorf("the example gives:\n%s", printed)
			}
			if shown := textBlock.FindStringSubmatch(sections[i]); shown != nil && shown[1] != printed {
				t.Errorf("the page shows other output than:\n%s", printed)
			}
			if problems, printed := compileWithout(example, "-"); len(problems) > 0 {
				t.Errorf("the fix gives:\n%s", printed)
			}
		})
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(repository, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// compileWithout compiles one side of a diff.
func compileWithout(diff, sign string) (problems diag.List, printed string) {
	var specs strings.Builder
	for line := range strings.Lines(diff) {
		if !strings.HasPrefix(line, sign) {
			specs.WriteString(line[1:])
		}
	}
	sources := []spec.Source{source("specs.yaml", specs.String())}
	_, problems = compiler.Compile(sources, compiler.Options{Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)})
	return problems, diag.Printer{Lines: spec.Lines(sources)}.Text(problems)
}

func TestTheExampleOfTheProofPageHasThoseObligations(t *testing.T) {
	page := readFile(t, "docs/proof.md")
	_, specs, _ := strings.Cut(page, "```yaml\n")
	specs, _, _ = strings.Cut(specs, "```")
	program, problems := prove.Prove(checkedFrom(t, specs))
	if program == nil {
		t.Fatal(problems)
	}
	var got strings.Builder
	for _, o := range filter(program.Obligations(), func(o prove.Obligation) bool { return strings.HasSuffix(o.Scope, "CREATE") }) {
		fmt.Fprintf(&got, "%s: %s of %s at %s, by %s\n", o.Scope, o.Kind, strings.Join(o.Steps, " and "), o.Place, o.By)
	}
	if textBlock.FindStringSubmatch(page)[1] != got.String() {
		t.Errorf("the page shows other obligations than:\n%s", &got)
	}
}
