package lower_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func createPolicy(t *testing.T, specs ...string) string {
	t.Helper()
	return string(build(t, native, specs...).Files()["policies/mutation/pod.create.yaml"])
}

func TestTheDocsShowThePolicyThatIsEmitted(t *testing.T) {
	page, err := os.ReadFile("../docs/lowering.md")
	if err != nil {
		t.Fatal(err)
	}
	shown := regexp.MustCompile("(?s)This mutation\n\n```yaml\n(.*?)```.*?```yaml\n(.*?)```").FindStringSubmatch(string(page))
	if emitted := createPolicy(t, "---\n"+shown[1]); !strings.Contains(emitted, "\n"+shown[2]+"---\n") {
		t.Errorf("the policy is now:\n%s", emitted)
	}
}

func TestChangingOneSpecChangesOnlyItsOwnLines(t *testing.T) {
	with := func(step string) []string {
		return strings.Split(createPolicy(t, append(mutators(20), mutation("limit", "Pod", step))...), "\n")
	}
	before := with(`default: "containers[*].resources.limits.memory", value: 1Gi`)
	for step, mayChange := range map[string]string{
		`default: "containers[*].resources.limits.memory", value: 2Gi`:                       `"[12]Gi"`,
		`default: "containers[*].resources.limits.cpu", value: 1Gi, when: item.name != "db"`: `"1Gi"|memory|cpu|"db"|fail: limit|all_containers.transformMap|^ *\)$`,
	} {
		after := with(step)
		changed := slices.DeleteFunc(slices.Concat(before, after), func(line string) bool {
			return slices.Contains(before, line) && slices.Contains(after, line)
		})
		if len(changed) == 0 || slices.ContainsFunc(changed, func(line string) bool { return !regexp.MustCompile(mayChange).MatchString(line) }) {
			t.Errorf("%s changes these lines:\n%s", step, strings.Join(changed, "\n"))
		}
	}
}
