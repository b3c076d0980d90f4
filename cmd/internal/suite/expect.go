package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

func expectsNothing(e spec.Expectation) bool {
	return e.Verdict.Value == "" && e.Violations == nil && e.Mutations == nil && e.Error.Value == "" &&
		(e.Object == nil || namesNoValue(*e.Object))
}

// namesNoValue is true of maps within maps, which any object with such fields fits.
func namesNoValue(value spec.Value) bool {
	plain, _ := value.Plain()
	var onlyMaps func(any) bool
	onlyMaps = func(value any) bool {
		fields, isMap := value.(map[string]any)
		return isMap && !slices.ContainsFunc(slices.Collect(maps.Values(fields)), func(part any) bool { return !onlyMaps(part) })
	}
	return plain == nil || onlyMaps(plain)
}

// unmet describes each expectation that the result does not meet.
func unmet(e spec.Expectation, result *admit.Result) []string {
	violations := report.Violations(result.Violations)
	failures := slices.Concat(
		[]string{wrongError(e, result.Error), wrongVerdict(e.Verdict.Value, result), wrongMutations(e.Mutations, result.Mutations)},
		wrongViolations(e.Violations, violations),
		[]string{wrongObject(e.Object, result.Object)},
	)
	return slices.DeleteFunc(failures, func(failure string) bool { return failure == "" })
}

// wrongError fails a case whose mutation broke, unless the case says so. Otherwise
// it would pass for a denial, or for a lack of violations.
func wrongError(e spec.Expectation, got string) string {
	switch want := e.Error.Value; {
	case want == "" && got != "":
		return "unexpected error: " + got
	case !strings.Contains(got, want):
		return fmt.Sprintf("want an error that holds %q, got %s", want, cmp.Or(got, "none"))
	}
	return ""
}

func wrongVerdict(want string, result *admit.Result) string {
	if want == "" || admit.Verdict(want) == result.Verdict() {
		return ""
	}
	failure := fmt.Sprintf("want the verdict %s, got %s", want, result.Verdict())
	for _, violation := range report.Violations(result.Violations) {
		failure += "\n  " + violation.String()
	}
	return failure
}

func wrongMutations(expected []spec.Text, got []string) string {
	want, got := slices.Sorted(slices.Values(spec.Strings[string](expected))), slices.Sorted(slices.Values(got))
	if expected == nil || slices.Equal(want, got) {
		return ""
	}
	return fmt.Sprintf("want the mutations [%s], got [%s]", strings.Join(want, ", "), strings.Join(got, ", "))
}

func wrongViolations(expected []spec.ExpectedViolation, got []report.Violation) (failures []string) {
	for _, want := range expected {
		if slices.ContainsFunc(got, func(v report.Violation) bool { return fits(want, v) }) {
			continue
		}
		failure := "missing violation: " + describe(want)
		for _, violation := range got {
			if violation.Policy == want.Policy.Value {
				failure += "\n  got " + violation.String()
			}
		}
		failures = append(failures, failure)
	}
	for _, violation := range got {
		named := slices.ContainsFunc(expected, func(want spec.ExpectedViolation) bool { return want.Policy.Value == violation.Policy })
		if expected != nil && !named {
			failures = append(failures, "unexpected violation: "+violation.String())
		}
	}
	return failures
}

func fits(want spec.ExpectedViolation, got report.Violation) bool {
	return want.Policy.Value == got.Policy && strings.Contains(got.Message, want.Message.Value) &&
		(!want.Severity.Given() || ir.Severity(want.Severity.Value) == got.Severity) &&
		(!want.Action.Given() || ir.Action(want.Action.Value) == got.Action)
}

func describe(want spec.ExpectedViolation) string {
	text := want.Policy.Value
	if want.Severity.Given() {
		text = "[" + want.Severity.Value + "] " + text
	}
	if want.Action.Given() {
		text = want.Action.Value + " " + text
	}
	if want.Message.Given() {
		text += fmt.Sprintf(" with %q", want.Message.Value)
	}
	return text
}

func wrongObject(expected *spec.Value, object map[string]any) string {
	if expected == nil {
		return ""
	}
	want, _ := expected.Plain()
	got := narrow(object, want)
	if ir.Equal(want, got) {
		return ""
	}
	diff, err := report.Diff("want", want, "got", got)
	if err != nil {
		diff = err.Error()
	}
	return "the object differs:\n" + strings.TrimSuffix(diff, "\n")
}

// narrow leaves out the fields that want does not name, and spells absent as want does.
func narrow(got, want any) any {
	switch want := want.(type) {
	case map[string]any:
		fields, isMap := got.(map[string]any)
		if !isMap && (got != nil || len(want) == 0) {
			return got
		}
		narrowed := make(map[string]any, len(want))
		for name, part := range want {
			if value := narrow(fields[name], part); value != nil || part == nil {
				narrowed[name] = value
			}
		}
		return narrowed
	case []any:
		items, isList := got.([]any)
		if !isList && (got != nil || len(want) > 0) {
			return got
		}
		narrowed := append([]any{}, items...)
		for i := range min(len(items), len(want)) {
			narrowed[i] = narrow(items[i], want[i])
		}
		return narrowed
	}
	return got
}
