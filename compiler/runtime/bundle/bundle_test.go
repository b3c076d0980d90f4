package bundle_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// format1 must never be regenerated: it stands for the bundles that are deployed.
var format1 = must(os.ReadFile("testdata/format1.json"))

func object(text string) (parsed map[string]any) {
	err := kubejson.Unmarshal([]byte(text), &parsed)
	return must(parsed, err)
}

func TestABundleOfFormat1KeepsItsMeaning(t *testing.T) {
	program, _, err := bundle.Decode(format1)
	evaluator := must(eval.New(must(program, err)))
	request := &eval.Request{
		Operation: ir.Create, Kind: metav1.GroupVersionKind{Kind: "Pod"}, Namespace: "shop",
		Object: object(string(must(os.ReadFile("testdata/pod.json")))),
	}
	request.User.Username = "ann@example.org"
	if diff := cmp.Diff(object(`{
		"metadata": {"name": "web", "labels": {"app": "web", "user": "ann-example.org"}},
		"spec": {
			"constants": [false, 0, "", {}, [], 1.5, 9007199254740993], "hostNetwork": false, "hostname": "web",
			"parts": {"list": ["CREATE", "fallback"]},
			"containers": [
				{"name": "app", "image": "mirror.example/library/nginx:2", "args": ["-v"],
				 "env": [{"name": "A"}, {"name": "B"}], "ports": [{"port": 2, "protocol": "UDP"}]},
				{"name": "proxy", "image": "quay.example/proxy"}]}}`), must(evaluator.Mutate(t.Context(), request)).Object); diff != "" {
		t.Errorf("CREATE (-want +got):\n%s", diff)
	}

	request.Operation = ir.Update
	request.OldObject = object(`{"metadata": {"labels": {"user": "ann"}}, "spec": {"hostNetwork": true, "containers": [{"name": "app", "image": "a"}]}}`)
	request.Object = object(`{"spec": {"containers": [{"name": "proxy"}, {"name": "new", "image": "b"}, {"name": "app", "image": "a"}]}}`)
	if diff := cmp.Diff(object(`{"metadata": {"labels": {"user": "ann"}}, "spec": {"hostNetwork": true,
		"containers": [{"name": "new", "image": "pinned", "tty": true}, {"name": "app", "image": "a"}]}}`),
		must(evaluator.Mutate(t.Context(), request)).Object); diff != "" {
		t.Errorf("UPDATE (-want +got):\n%s", diff)
	}
}

func TestEverySpellingOfABundleHasOneEncodingAndDigest(t *testing.T) {
	var indented bytes.Buffer
	must(0, json.Indent(&indented, format1, "", "\t"))
	for _, data := range [][]byte{format1, indented.Bytes(), bundle.Compress(format1)} {
		program, digest, err := bundle.Decode(data)
		if again := must(bundle.Encode(must(program, err))); !bytes.Equal(again, format1) || digest != bundle.Digest(format1) {
			t.Errorf("got the digest %s and\n%s", digest, again)
		}
	}
}

// sealed wraps a program in an envelope that verifies.
func sealed(program []byte) []byte {
	return fmt.Appendf(nil, `{"format":1,"digest":"sha256:%x","program":%s}`, sha256.Sum256(program), program)
}

func TestADamagedOrNewerBundleIsRefused(t *testing.T) {
	packed := bundle.Compress(format1)
	for _, c := range []struct {
		data []byte
		want error
		text string
	}{
		{nil, bundle.ErrCorrupt, "unexpected end"},
		{format1[:len(format1)/3], bundle.ErrCorrupt, "unexpected end"},
		{packed[:len(packed)-1], bundle.ErrCorrupt, "unexpected EOF"},
		{bytes.Replace(format1, []byte("shop"), []byte("shoq"), 1), bundle.ErrCorrupt, "should have the digest"},
		{[]byte(`{"kind": "ConfigMap"}`), bundle.ErrCorrupt, "not the output of admitc bundle"},
		{sealed([]byte(`{"mutations":7}`)), bundle.ErrCorrupt, "cannot unmarshal"},
		{bytes.Repeat(bundle.Compress(make([]byte, 1<<20)), 65), bundle.ErrCorrupt, "larger than 64 MiB"},
		{[]byte(`{"digest": {"blake3": ""}, "format": 3}`), bundle.ErrNewer, "format 3"},
		{sealed([]byte(`{"mutations":[{"future":true}]}`)), bundle.ErrNewer, "future"},
	} {
		if _, _, err := bundle.Decode(c.data); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%.40q: got %v, want %v and %q", c.data, err, c.want, c.text)
		}
	}
}

// FuzzDecode also seals its input, to get past the digest. Whatever then loads must run.
func FuzzDecode(f *testing.F) {
	_, program, _ := bytes.Cut(bytes.TrimSuffix(format1, []byte("}\n")), []byte(`"program":`))
	f.Add(program)
	f.Add(format1)
	f.Add(bundle.Compress(format1))
	f.Add([]byte(`{"mutations":[{"rules":[{"kind":{"kind":"Pod"},"update":[{"each":[{"field":"spec"}],"edits":[{"op":"Restore"}]}]}]}]}`))
	pod := object(string(must(os.ReadFile("testdata/pod.json"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		program, _, err := bundle.Decode(data)
		if err != nil {
			if program, _, err = bundle.Decode(sealed(data)); err != nil {
				return
			}
		}
		if _, _, err := bundle.Decode(must(bundle.Encode(program))); err != nil {
			t.Fatalf("encoded again, it does not open: %v", err)
		}
		evaluator, err := eval.New(program)
		if err != nil {
			return
		}
		for _, operation := range []ir.Operation{ir.Create, ir.Update} {
			_, _ = evaluator.Mutate(t.Context(), &eval.Request{
				Operation: operation, Kind: metav1.GroupVersionKind{Kind: "Pod"}, Namespace: "shop", Object: ir.Clone(pod), OldObject: pod,
			})
		}
	})
}
