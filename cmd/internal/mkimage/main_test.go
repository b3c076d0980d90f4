package main

import (
	"archive/tar"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pack(t *testing.T, archs ...string) v1.ImageIndex {
	t.Helper()
	dir := t.TempDir()
	var binaries []string
	for _, arch := range archs {
		if err := os.WriteFile(filepath.Join(dir, arch), []byte("code for "+arch), 0o600); err != nil {
			t.Fatal(err)
		}
		binaries = append(binaries, arch+"="+filepath.Join(dir, arch))
	}
	if err := (program{"admitc", "v1"}).write(filepath.Join(dir, "out"), binaries); err != nil {
		t.Fatal(err)
	}
	root := must(layout.ImageIndexFromPath(filepath.Join(dir, "out")))
	return must(root.ImageIndex(must(root.IndexManifest()).Manifests[0].Digest))
}

func TestEachImageStartsItsOwnBinaryAsNonRoot(t *testing.T) {
	index := pack(t, "amd64", "arm64")
	if err := validate.Index(index); err != nil {
		t.Fatal(err)
	}
	for i, arch := range []string{"amd64", "arm64"} {
		image := must(index.Image(must(index.IndexManifest()).Manifests[i].Digest))
		config := must(image.ConfigFile())
		if config.Architecture != arch || config.Config.User != "65532:65532" {
			t.Errorf("got %+v", config)
		}
		files := tar.NewReader(mutate.Extract(image))
		header := must(files.Next())
		for "/"+header.Name != config.Config.Entrypoint[0] {
			header = must(files.Next())
		}
		if content := string(must(io.ReadAll(files))); content != "code for "+arch || header.Mode&0o005 != 0o005 {
			t.Errorf("the entry point holds %q, with mode %o", content, header.Mode)
		}
	}
}

func TestTheSameBinariesGiveTheSameDigest(t *testing.T) {
	if first, second := must(pack(t, "amd64").Digest()), must(pack(t, "amd64").Digest()); first != second {
		t.Errorf("%s, then %s", first, second)
	}
}
