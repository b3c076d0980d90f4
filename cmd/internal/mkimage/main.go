// Mkimage packs static binaries into an OCI image layout, for `make image`. The
// same binaries give the same digest.
//
//	mkimage -name PROGRAM -version VERSION -out DIR ARCH=BINARY…
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	binDir = "usr/local/bin"
	// user is a number, so that the kubelet can check runAsNonRoot.
	user = "65532:65532"
)

type program struct{ name, version string }

func main() {
	var p program
	flag.StringVar(&p.name, "name", "", "the program's name")
	flag.StringVar(&p.version, "version", "", "its version")
	out := flag.String("out", "", "the layout's folder")
	flag.Parse()
	log.SetFlags(0)
	if p.name == "" || *out == "" || flag.NArg() == 0 {
		log.Fatal("usage: mkimage -name PROGRAM -version VERSION -out DIR ARCH=BINARY…")
	}
	if err := p.write(*out, flag.Args()); err != nil {
		log.Fatal("mkimage: ", err)
	}
}

func (p program) write(out string, binaries []string) error {
	var index v1.ImageIndex = empty.Index
	for _, argument := range binaries {
		arch, binary, _ := strings.Cut(argument, "=")
		platform := v1.Platform{OS: "linux", Architecture: arch}
		image, err := p.image(platform, binary)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	// The layout has one entry, so that crane and skopeo need not be told which to push.
	if _, err := layout.Write(out, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index})); err != nil {
		return err
	}
	fmt.Println(out, digest)
	return nil
}

func (p program) image(platform v1.Platform, binary string) (v1.Image, error) {
	archive, err := p.archive(binary)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + binDir + "/" + p.name},
			Env:        []string{"PATH=/" + binDir},
			User:       user,
			Labels:     map[string]string{"org.opencontainers.image.title": p.name, "org.opencontainers.image.version": p.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// archive returns the image's whole file system: the program, and /tmp.
func (p program) archive(binary string) ([]byte, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, header := range []tar.Header{
		{Name: "tmp/", Mode: 0o1777},
		{Name: "usr/", Mode: 0o755},
		{Name: "usr/local/", Mode: 0o755},
		{Name: binDir + "/", Mode: 0o755},
		{Name: binDir + "/" + p.name, Mode: 0o755, Size: int64(len(content))},
	} {
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
	}
	_, err = writer.Write(content)
	err = errors.Join(err, writer.Close())
	return archive.Bytes(), err
}
