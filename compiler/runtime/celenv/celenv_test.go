package celenv_test

import (
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/runtime/celenv"
)

func TestATargetAcceptsWhatItsServerDoes(t *testing.T) {
	for _, c := range []struct {
		source string
		since  int
	}{
		{`labelValue(object.metadata.?name.orValue("")) == item.name`, 30},
		{`quantity("1Gi").isGreaterThan(quantity(parent.size))`, 30},
		{`isIP(request.name)`, 31},
		{`[1].first().hasValue()`, 33},
		{`[1].transformList(i, v, v + i) == variables.sums`, 33},
		{`[[1]].flatten() == [1]`, 35},
	} {
		for minor := 30; minor <= 37; minor++ {
			_, issues := celenv.ForTarget(minor).Compile(c.source)
			if accepted := issues.Err() == nil; accepted != (minor >= c.since) {
				t.Errorf("%s on 1.%d: accepted = %v: %v", c.source, minor, accepted, issues.Err())
			}
		}
		if _, issues := celenv.Runtime().Compile(c.source); issues.Err() != nil {
			t.Errorf("the runtime refuses %s: %v", c.source, issues.Err())
		}
	}
}

func TestLabelValueIsAlwaysValid(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "",
		"system:serviceaccount:a":      "system-serviceaccount-a",
		"_zoë.k@example.org.":          "zo-.k-example.org",
		"日本":                           "",
		strings.Repeat("a", 62) + ".b": strings.Repeat("a", 62),
		"--" + strings.Repeat("a", 70): strings.Repeat("a", 61),
	} {
		if got := celenv.LabelValue(text); got != want {
			t.Errorf("LabelValue(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAConstantThatCannotBeBuiltIsAnError(t *testing.T) {
	checked, _ := celenv.Runtime().Compile(`{b'key': 1}`)
	if _, err := celenv.Unmetered(checked); err == nil {
		t.Error("a map with a key of bytes was planned")
	}
}
