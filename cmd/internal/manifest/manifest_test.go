package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func listing(objects []Object) []string {
	var lines []string
	for _, object := range objects {
		lines = append(lines, fmt.Sprintf("%d %s", object.Pos.Line, RefOf(object.Content)))
	}
	return lines
}

func TestObjectsAreReadAsPeopleSaveThem(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	const podJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "j"}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pod)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"helm":             {"---\n# Source: a\n" + pod + "---\n# empty\n---\n" + pod + "...\n", []string{"3 Pod a", "9 Pod a"}},
		"BOM and CRLF":     {"\uFEFF" + strings.ReplaceAll(pod+"---\n"+pod, "\n", "\r\n"), []string{"1 Pod a", "5 Pod a"}},
		"UTF-16":           {utf16, []string{"1 Pod a"}},
		"flow after ---":   {"--- {apiVersion: v1, kind: Pod}", []string{"1 Pod"}},
		"dashes in a text": {pod + "x: |\n  ---\n  y\n", []string{"1 Pod a"}},
		"JSON, then YAML":  {podJSON + "\n---\n" + pod, []string{"1 Pod j", "3 Pod a"}},
		"jq":               {podJSON + "\n\n" + podJSON + "\n---\n" + pod, []string{"1 Pod j", "3 Pod j", "5 Pod a"}},
		"JSON List":        {"{\"apiVersion\": \"v1\", \"items\": [\n" + podJSON + "], \"kind\": \"List\"}", []string{"2 Pod j"}},
		"anchors in a List": {
			"apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: Pod}\n- {<<: *a, kind: Service}\n",
			[]string{"4 Pod", "5 Service"},
		},
		"typed List":       {"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a, namespace: b}\n", []string{"4 Pod b/a"}},
		"a kind like List": {"apiVersion: x/v1\nkind: AllowList\n", []string{"1 AllowList"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Read("f", strings.NewReader(c.text))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, listing(objects)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAFaultHasItsLineAndHidesNoOtherDocument(t *testing.T) {
	objects, err := Read("f", strings.NewReader("a: 1\n---\n\na: b: c\n---\n- 1\n---\napiVersion: v1\nkind: Pod\n"))
	want := `f:1:1: not a Kubernetes object: it needs both apiVersion and kind
f:4:1: bad YAML: mapping values are not allowed in this context
f:6:1: not a Kubernetes object: want a map with apiVersion and kind`
	if err == nil || err.Error() != want || len(objects) != 1 {
		t.Errorf("got %v and\n%v", listing(objects), err)
	}
}

func TestALongListIsCutIntoItems(t *testing.T) {
	const count = 50
	filler := strings.Repeat("x", 100<<10)
	item := `{"apiVersion": "v1", "kind": "Secret", "x": "` + filler + `"}`
	for name, c := range map[string]struct {
		text     string
		lastLine int
	}{
		"YAML": {"apiVersion: v1\nitems:\n" + strings.Repeat("- apiVersion: v1\n  kind: Secret\n  x:\n  - "+filler+"\n", count) +
			"kind: List\nmetadata:\n  resourceVersion: ''\n", 3 + 4*(count-1)},
		"indented YAML": {"apiVersion: v1\nkind: SecretList\nitems:\n" + strings.Repeat("  - x: "+filler+"\n", count), 3 + count},
		"JSON":          {"{\"items\": [\n" + strings.Repeat(item+",\n", count-1) + item + "],\n\"kind\": \"List\"}\n", 1 + count},
		"minified JSON": {`{"items":[` + strings.Repeat(item+",", count-1) + item + `]}`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var lines []string
			for chunk, err := range Split("f", strings.NewReader(c.text)) {
				if err != nil {
					t.Fatal(err)
				}
				objects, err := chunk.Decode()
				if err != nil || len(objects) != 1 {
					t.Fatalf("a chunk gives %d objects and %v", len(objects), err)
				}
				lines = append(lines, listing(objects)...)
			}
			if want := fmt.Sprintf("%d Secret", c.lastLine); len(lines) != count || lines[count-1] != want {
				t.Errorf("want %d objects up to %q, got %v", count, want, lines)
			}
		})
	}
}

func TestLongInputThatIsNoListIsRefused(t *testing.T) {
	filler := strings.Repeat("x", wholeLimit)
	for text, want := range map[string]string{
		"kind: Secret\ndata: " + filler + "\n":      "more than 4 MiB",
		`{"items": [{"x": "` + filler + `"}, {"x":`: "bad JSON",
		`{"items": [{"x": "` + filler + `"}`:        "bad JSON",
	} {
		if _, err := Read("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
