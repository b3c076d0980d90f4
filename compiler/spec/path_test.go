package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

var paths = map[string]string{
	`spec.replicas`:                       `0 spec replicas`,
	`metadata.labels["example.org/team"]`: `0 metadata labels example.org/team`,
	`data['a"b']`:                         `0 data a"b`,
	`pod.spec.containers[*].env[name=TZ]`: `1 spec containers [] env [name=TZ]`,
	`containers[ name = "a,b]" ].tty`:     `2 [name=a,b]] tty`,
	`ports[port=443,metadata.name=a/b.c]`: `0 ports [port=443 metadata.name=a/b.c]`,
	`object.containers`:                   `0 containers`,
	`["pod"].spec`:                        `0 pod spec`,

	``:                       `column 1: a field name is missing`,
	`pod`:                    `column 4: it must name a field`,
	`a..b`:                   `column 3: a field name is missing`,
	`[*]`:                    `column 1: it must start with a field`,
	`containers.image`:       `column 11: containers needs a selector`,
	`labels.a/b`:             `column 9: unexpected '/'`,
	`a[-1]`:                  `column 3: write [*]`,
	`a[name: b]`:             `column 3: write [*]`,
	`a[name=*]`:              `column 3: a key's value is no pattern`,
	`a[name=b,name=c]`:       `column 10: the key name is given twice`,
	`a[name=b`:               `column 9: a ] is missing`,
	`é["b]`:                  `column 3: a closing quote is missing`,
	strings.Repeat("a.", 99): `column 128: it has more than 64 parts`,
}

func describePath(text string) string {
	path, fault := spec.ParsePath(spec.Text{Value: text, Pos: diag.Pos{Line: 1, Column: 1}})
	if fault != nil {
		return fmt.Sprintf("column %d:%s", fault.Column, strings.TrimPrefix(fault.Message, fmt.Sprintf("bad path %q:", text)))
	}
	words := []string{fmt.Sprint(path.Root)}
	for _, segment := range path.Segments {
		keys := []string{}
		for _, key := range segment.Keys {
			keys = append(keys, strings.Join(key.Field, ".")+"="+key.Value)
		}
		if words = append(words, segment.Field); segment.Selector {
			words[len(words)-1] = fmt.Sprint(keys)
		}
	}
	return strings.Join(words, " ")
}

func TestPathsParseOrFailAtTheirColumn(t *testing.T) {
	for text, want := range paths {
		if got := describePath(text); got != want && (!strings.HasPrefix(want, "column") || !strings.HasPrefix(got, want)) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	for text := range paths {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, fault := spec.ParsePath(spec.Text{Value: text})
		if fault == nil && len(path.Segments) == 0 {
			t.Errorf("%q has no segment and no fault", text)
		}
		for _, segment := range path.Segments {
			if fault == nil && segment.Selector == (segment.Field != "") {
				t.Errorf("%q has a segment that is not one of field and selector", text)
			}
		}
	})
}
