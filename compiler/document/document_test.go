package document_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"admitc.dev/admitc/compiler/document"
)

// summary gives each document as kind:name@line, and each error whole.
func summary(input io.Reader) []string {
	var found []string
	for d, problem := range document.Read("f", input) {
		if problem != nil {
			found = append(found, problem.String())
		} else {
			found = append(found, fmt.Sprintf("%s:%s@%d", d.Kind, document.Text(d.Node, "name"), d.Pos.Line))
		}
	}
	return found
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThemAreRead(t *testing.T) {
	const two = "kind: A\nname: é\n---\nkind: B\n"
	for name, test := range map[string]struct{ text, want string }{
		"plain":             {two, "A:é@1 B:@4"},
		"BOM and CRLF":      {"\uFEFF" + strings.ReplaceAll(two, "\n", "\r\n"), "A:é@1 B:@4"},
		"CR":                {strings.ReplaceAll(two, "\n", "\r"), "A:é@1 B:@4"},
		"UTF-16LE":          {utf16(unicode.LittleEndian, unicode.UseBOM, two), "A:é@1 B:@4"},
		"UTF-16BE":          {utf16(unicode.BigEndian, unicode.UseBOM, two), "A:é@1 B:@4"},
		"unmarked UTF-16":   {utf16(unicode.LittleEndian, unicode.IgnoreBOM, two), "A:é@1 B:@4"},
		"joined with cat":   {"\uFEFFkind: A\n\uFEFF---\nkind: B", "A:@1 B:@3"},
		"empty documents":   {"%YAML 1.2\n---\n--- # none\nnull\n---\nkind: A\n...\n--- {kind: B}\n---", "A:@6 B:@8"},
		"marker in a block": {"kind: A\ntext: |\n  ---\nname: a", "A:a@1"},
		"merge keys":        {"x: [&a {kind: A, name: a}, &b {kind: B}]\nname: own\n<<: [*a, *b]", "A:own@1"},
		"JSON":              {"{\n\t\"kind\": \"A\", \"name\": \"\\ud83d\\ude00\\/\"}", "A:😀/@1"},
		"JSON values":       {"{\"kind\":\"A\"}{\"kind\":\"B\"}\n{\"kind\":\"C\"}\n---\nkind: D", "A:@1 B:@1 C:@2 D:@4"},
		"JSON array":        {"[{\"kind\":\"A\"},\n{\"kind\":\"B\"}]", "A:@1 B:@2"},
		"JSON with remarks": {"{\"kind\": \"A\", # remark\n}", "A:@1"},
		"List":              {"items:\n- kind: A\n- {kind: List, items: [{kind: B}]}\nkind: List", "A:@2 B:@3"},
		"typed list":        {`{"kind":"PodList","items":[{"name":"a"}]}`, "Pod:a@1"},
		"empty List":        {"kind: List\nitems:", ""},
		"no list":           {"kind: AllowList\nname: a", "AllowList:a@1"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := strings.Join(summary(iotest.OneByteReader(strings.NewReader(test.text))), " "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestABrokenDocumentIsLocatedAndTheNextIsRead(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for name, test := range map[string]struct{ text, place, want string }{
		"open quote":       {"a:\n  b: \"open\nc: {}", "f:2:3", "unexpected end of stream"},
		"indentation":      {"a:\n  b: 1\n  c: [2]\n d: 3\ne: 4", "f:4:2", "did not find expected key"},
		"tab":              {"a:\n\tb: 1", "f:2:1", "cannot start any token"},
		"unknown anchor":   {"a: 1\nb: *c\nd: 2", "f:2:1", "unknown anchor"},
		"Latin-1":          {"a: 1\nb: caf\xe9\nc: 2", "f:2:1", "UTF-8"},
		"duplicate key":    {"a:\n  b: 1\n  b: 2", "f:3:3", `duplicate key "b"`},
		"duplicate JSON":   {`{"é": 1, "é": 2}`, "f:1:10", `duplicate key "é"`},
		"JSON":             {"{\"a\": 1,\n \"b\": 2\n \"c\": 3}", "f:3:2", "invalid JSON"},
		"JSON with //":     {"{\n  // remark\n  \"a\": 1}", "f:2:3", "invalid JSON: invalid character '/'"},
		"no-break space":   {"a:\u00A01\nb: 2", "f:1:1", "invalid YAML"},
		"stray item":       {"kind: List\n" + strings.Repeat("# remark\n", 1<<17) + "items:\n  - ~\n- a", "f:131076:1", "neither an item"},
		"cut JSON":         {`{"a": [1`, "f:2:1", "unexpected EOF"},
		"template":         {"a: {{ b }}", "f:1:5", "a key must be text"},
		"infinity":         {"a: .inf", "f:1:4", "JSON has no number .inf"},
		"merge of a list":  {"<<: [[a]]", "f:1:6", "merges maps only"},
		"List of nothing":  {"kind: List\nitem: []", "f:1:1", `needs "items"`},
		"alias of itself":  {"a: &a [*a]", "f:1:4", "alias of itself"},
		"alias bomb":       {bomb, "f:", "aliases make the document"},
		"deep YAML":        {strings.Repeat("[", 300) + strings.Repeat("]", 300), "f:1:258", "levels deep"},
		"deep JSON":        {strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "f:1:", "levels deep"},
		"large YAML":       {"a: " + strings.Repeat("b", 17<<20), "f:1:1", "larger than 16 MiB"},
		"large JSON":       {`{"a": "` + strings.Repeat("b", 17<<20) + `"}`, "f:1:", "larger than 16 MiB"},
		"large, not lists": {"kind: A\n" + strings.Repeat("# remark\n", 1<<17) + "items:\n", "f:1:1", "must be a List"},
	} {
		t.Run(name, func(t *testing.T) {
			got := summary(strings.NewReader(test.text + "\n---\nkind: Next"))
			if len(got) != 2 || !strings.HasPrefix(got[0], test.place) || !strings.Contains(got[0], test.want) || !strings.HasPrefix(got[1], "Next:") {
				t.Errorf("got %q, want %s … %s, then the next", got, test.place, test.want)
			}
		})
	}
}

func TestAFailingInputIsAnError(t *testing.T) {
	got := summary(io.MultiReader(strings.NewReader("kind: A\n---\nkind: Cut"), iotest.ErrReader(errors.New("gone"))))
	if !strings.Contains(got[len(got)-1], "gone") {
		t.Errorf("got %q", got)
	}
}

func TestObjectsAreWhatKubectlReads(t *testing.T) {
	scalars := `yes No on OFF y n tRue ~ null 0755 0o17 0x1F 0b11 08 1_000 +1 -0 1e3 1.0 1.30 .5 1e-2 1e 12e03 1:30 1.2.3 +
		9223372036854775807 9223372036854775808 1e30 2027-03-01 2027-03-01T10:00:00Z "yes" '1' 500m 1Gi inf 0x1p2 =`
	for _, scalar := range append(strings.Fields(scalars), "!!str 1", `!!int "1"`, "!!binary aGk=", "{on: a, 1.50: b, 0x10: c}", "|\n  1\n") {
		text := "a: " + scalar
		var want map[string]any
		if err := kubeyaml.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(text, err)
		}
		var got map[string]any
		for d, problem := range document.Read("f", strings.NewReader(text)) {
			if problem != nil {
				t.Fatal(problem)
			}
			got = d.Object()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestMemoryDoesNotGrowWithTheNumberOfObjects(t *testing.T) {
	const count = 3000
	padding := strings.Repeat("x", 4000)
	for name, form := range map[string]struct{ head, item, tail string }{
		"documents":     {"", "kind: Pod\nname: %s\n---\n", ""},
		"YAML List":     {"apiVersion: v1\nitems:\n", "- kind: Pod\n  name: %s\n", "kind: List\n"},
		"indented List": {"kind: PodList\nitems:\n\n", "  - name: %s\n# remark\n", ""},
		"JSON List":     {`{"items": [null`, `,{"kind": "Pod", "name": "%s"}`, `], "kind": "List"}`},
		"JSON values":   {"", `{"kind": "Pod", "name": "%s"}` + "\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			item := fmt.Sprintf(form.item, padding)
			parts := []io.Reader{strings.NewReader(form.head)}
			for range count {
				parts = append(parts, strings.NewReader(item))
			}
			read, start := 0, liveHeap()
			for d, problem := range document.Read("f", io.MultiReader(append(parts, strings.NewReader(form.tail))...)) {
				if problem != nil || d.Kind != "Pod" || d.Object()["name"] != padding {
					t.Fatalf("item %d: %v", read, problem)
				}
				if read++; read%1000 == 1 || read == count {
					if grown := liveHeap() - start; grown > count*len(item)/3 {
						t.Fatalf("%d bytes are held at item %d", grown, read)
					}
				}
			}
			if read != count {
				t.Errorf("read %d of %d", read, count)
			}
		})
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
