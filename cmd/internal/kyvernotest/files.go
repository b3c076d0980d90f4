package kyvernotest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kubeyaml "sigs.k8s.io/yaml"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler/spec"
)

// FileName is what Kyverno's test files are called.
const FileName = "kyverno-test.yaml"

type test struct {
	Name     string `json:"name"`
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Policies   []string      `json:"policies"`
	Exceptions []string      `json:"exceptions"`
	Resources  []string      `json:"resources"`
	ValuesFile string        `json:"variables"`
	Values     values        `json:"values"`
	UserFile   string        `json:"userinfo"`
	Results    []expectation `json:"results"`
}

type expectation struct {
	Policy    string   `json:"policy"`
	Rule      string   `json:"rule"`
	Kind      string   `json:"kind"`
	Resource  string   `json:"resource"`
	Resources []string `json:"resources"`
	Result    outcome  `json:"result"`
	Operation string   `json:"operation"`
	// Patched has had two names.
	Patched       string `json:"patchedResources"`
	PatchedSingle string `json:"patchedResource"`
}

// overrides are values for a rule's variables, by their names.
type overrides struct {
	Name   string                     `json:"name"`
	Values map[string]json.RawMessage `json:"values"`
}

type values struct {
	Global   map[string]json.RawMessage `json:"globalValues"`
	Policies []struct {
		Name      string      `json:"name"`
		Rules     []overrides `json:"rules"`
		Resources []overrides `json:"resources"`
	} `json:"policies"`
	NamespaceLabels []struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"namespaceSelector"`
	Namespaces []map[string]any `json:"namespaces"`
}

type user struct {
	Info *authenticationv1.UserInfo `json:"userInfo"`
}

// of returns the values that hold for an expectation and a resource.
func (v values) of(e expectation, resource string) map[string]json.RawMessage {
	all := map[string]json.RawMessage{}
	maps.Copy(all, v.Global)
	for _, p := range v.Policies {
		if p.Name != path.Base(e.Policy) {
			continue
		}
		for name, list := range map[string][]overrides{e.Rule: p.Rules, resource: p.Resources} {
			if i := slices.IndexFunc(list, func(o overrides) bool { return o.Name == name }); i >= 0 {
				maps.Copy(all, list[i].Values)
			}
		}
	}
	return all
}

// folder finds the files that a test names.
type folder string

func (f folder) read(names ...string) (sources []spec.Source, err error) {
	for _, name := range names {
		more, err := build.Read([]string{filepath.Join(string(f), filepath.FromSlash(name))}, strings.NewReader(""))
		if err != nil {
			return nil, err
		}
		sources = append(sources, more...)
	}
	return sources, nil
}

// decode leaves into as it is if there is no name.
func (f folder) decode(name string, into any) error {
	if name == "" {
		return nil
	}
	content, err := os.ReadFile(filepath.Join(string(f), filepath.FromSlash(name)))
	if err != nil {
		return err
	}
	if err := kubeyaml.Unmarshal(content, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// objects reads as Kyverno does, which lets a later key replace an earlier one.
func (f folder) objects(names ...string) (objects []map[string]any, err error) {
	sources, err := f.read(names...)
	for _, source := range sources {
		reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(source.Content)))
		for {
			text, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			var object map[string]any
			if err == nil {
				err = utilyaml.Unmarshal(text, &object)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", source.Name, err)
			}
			if object != nil {
				objects = append(objects, object)
			}
		}
	}
	return objects, err
}
