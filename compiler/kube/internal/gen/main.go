// Command gen writes the table of built-in kinds and their fields that package kube embeds.
//
// It reads the Go source of one k8s.io/api release per supported Kubernetes version. Source, unlike
// reflection, has the comment markers (list keys, enums, scope) and lets one program see every release.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	oldest, newest = 30, 37
	patch          = 2 // The first patch releases still mend JSON tags.
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: gen OUTPUT")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run(output string) error {
	shared, err := readShared()
	if err != nil {
		return err
	}
	merged := newTable()
	for minor := oldest; minor <= newest; minor++ {
		r, err := readRelease(minor, shared)
		if err != nil {
			return err
		}
		if err := merged.add(minor, r); err != nil {
			return fmt.Errorf("v1.%d: %w", minor, err)
		}
	}
	return os.WriteFile(output, merged.format(), 0o644)
}

// readShared reads the packages outside k8s.io/api, at the version that go.mod pins.
func readShared() (release, error) {
	shared := release{}
	for module, dir := range map[string]string{
		"k8s.io/apimachinery":            "pkg/apis/meta/v1",
		"k8s.io/apiextensions-apiserver": "pkg/apis/apiextensions/v1",
	} {
		root, err := download(module)
		if err != nil {
			return nil, err
		}
		if err := shared.read(filepath.Join(root, dir)); err != nil {
			return nil, err
		}
	}
	return shared, nil
}

func readRelease(minor int, shared release) (release, error) {
	root, err := download(fmt.Sprintf("k8s.io/api@v0.%d.%d", minor, patch))
	if err != nil {
		return nil, err
	}
	dirs, err := filepath.Glob(filepath.Join(root, "*", "v[0-9]*"))
	if err != nil {
		return nil, err
	}
	r := maps.Clone(shared)
	for _, dir := range dirs {
		if filepath.Base(filepath.Dir(dir)) == "testdata" {
			continue
		}
		if err := r.read(dir); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// download returns the folder of a module in the module cache.
func download(module string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command("go", "mod", "download", "-json", module)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w: %s%s", module, err, out, &stderr)
	}
	var result struct{ Dir string }
	err = json.Unmarshal(out, &result)
	return result.Dir, err
}
