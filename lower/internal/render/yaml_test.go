package render_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/lower/internal/render"
)

func TestEveryStringSurvivesKubectlsYAMLReader(t *testing.T) {
	written := &corev1.ConfigMap{Data: map[string]string{}}
	for i, text := range []string{
		"", "y", "No", "off", "null", "~", "0755", "1e3", "1_000", "12:30", "0x1F", ".inf", "2026-01-02", "=", "<<", "*", "- a", "a: b", "# c",
		" padded ", "two\nlines", "ends\n", "\nstarts", "  indented\nfirst", "\ttab\nfirst", "blank \nend", "a\n---\nb", "é 🙂\n\u0085\u2028\x7f", "${X} $$",
	} {
		written.Data[fmt.Sprint("key-", i)], written.Data[text] = text, "as a key"
	}
	manifests, err := render.Render([]render.Group{{Name: "a", Component: render.Runtime, Objects: []runtime.Object{written}}})
	if err != nil {
		t.Fatal(err)
	}
	var read struct{ Data map[string]any }
	data, err := yaml.YAMLToJSON(manifests.Stream())
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, manifests.Stream())
	}
	for key, want := range written.Data {
		if diff := cmp.Diff(any(want), read.Data[key]); diff != "" {
			t.Errorf("%q: %s", key, diff)
		}
	}
}
