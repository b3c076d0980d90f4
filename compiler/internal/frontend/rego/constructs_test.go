package rego_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/util/yaml"

	"admitc.dev/admitc/compiler/internal/frontend/rego"
)

type constructs struct {
	parameters      map[string]any
	templates, libs []rego.Module
}

func readConstructs(t testing.TB) constructs {
	archive, err := txtar.ParseFile("testdata/constructs.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var c constructs
	for _, file := range archive.Files {
		switch module := (rego.Module{Name: file.Name, Source: string(file.Data)}); {
		case file.Name == "parameters.yaml":
			if err := yaml.Unmarshal(file.Data, &c.parameters); err != nil {
				t.Fatal(err)
			}
		case strings.HasPrefix(file.Name, "lib/"):
			c.libs = append(c.libs, module)
		default:
			c.templates = append(c.templates, module)
		}
	}
	return c
}

func TestEveryConstructAgreesWithOPA(t *testing.T) {
	c, objects := readConstructs(t), sampleObjects(t)
	for _, template := range c.templates {
		for _, minor := range []int{30, 33, 35} {
			t.Run(fmt.Sprintf("%s/1.%d", template.Name, minor), func(t *testing.T) {
				t.Parallel()
				p, err := newPair(template, c.libs, c.parameters, minor)
				if err != nil {
					t.Fatal(err)
				}
				if *showCEL {
					t.Log("\n" + printed(p.translation))
				}
				var counts [declined + 1]int
				for i, r := range requests(uint64(minor), objects, *damages) {
					agreed, report, err := p.compare(r)
					if err != nil {
						t.Fatalf("%v\n%s", err, printed(p.translation))
					}
					if counts[agreed]++; agreed > sameMessages && i < len(objects) {
						t.Errorf("the messages for a sound object differ %s", report)
					}
				}
				if counts[bothAllow] == 0 || counts[sameMessages] <= 5*(counts[sameCount]+counts[declined]) {
					t.Errorf("want both verdicts, and mostly the same text; allowed, same messages, same count, declined: %v", counts)
				}
			})
		}
	}
}
