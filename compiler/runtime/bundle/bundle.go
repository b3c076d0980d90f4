// Package bundle is the file that carries a program to the webhook:
//
//	{"format": 1, "digest": "sha256:…", "program": {…}}
//
// The digest is that of the program's JSON without white space. The whole may be
// compressed with gzip.
package bundle

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	strictjson "sigs.k8s.io/json"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// The format must rise whenever a program that an older runtime can decode comes to
// mean something else. A new field needs no new format: older runtimes refuse it.
const (
	mutationsFormat = 1
	// A runtime of format 1 would decode policies, and never judge them.
	newestFormat = 2
)

// formatOf returns the oldest format that holds the program.
func formatOf(program *ir.Program) int {
	if len(program.Policies) > 0 || len(program.Sources()) > 0 {
		return newestFormat
	}
	return mutationsFormat
}

// MaxSize bounds a bundle, after decompression.
const MaxSize = 64 << 20

// The two reasons why a bundle does not open.
var (
	ErrCorrupt = errors.New("the bundle is corrupt")
	ErrNewer   = errors.New("the bundle needs a newer admitc-webhook")
)

type envelope struct {
	Format  int             `json:"format"`
	Digest  string          `json:"digest"`
	Program json.RawMessage `json:"program"`
}

// Encode returns a bundle as one line of text. Equal programs give equal bytes.
func Encode(program *ir.Program) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(program); err != nil {
		return nil, fmt.Errorf("encoding the bundle: %w", err)
	}
	body := bytes.TrimSpace(text.Bytes())
	return fmt.Appendf(nil, `{"format":%d,"digest":%q,"program":%s}`+"\n", formatOf(program), digestOf(body), body), nil
}

// Compress returns an encoded bundle as gzip, which Decode also reads.
func Compress(encoded []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(encoded) // Writing to memory cannot fail.
	_ = writer.Close()
	return packed.Bytes()
}

// Digest returns the digest that Encode wrote into a bundle, such as sha256:9f86….
func Digest(encoded []byte) string {
	_, rest, _ := bytes.Cut(encoded, []byte(`"digest":"`))
	digest, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(digest)
}

// Decode verifies a bundle, and returns its program and its digest.
func Decode(data []byte) (program *ir.Program, digest string, err error) {
	opened, err := open(data)
	if err != nil {
		return nil, "", err
	}
	// Unlike encoding/json, this keeps whole numbers as int64.
	program = &ir.Program{}
	unknown, err := strictjson.UnmarshalStrict(opened.Program, program, strictjson.DisallowUnknownFields)
	if err != nil {
		return nil, "", fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if len(unknown) > 0 {
		return nil, "", fmt.Errorf("%w: %w", ErrNewer, unknown[0])
	}
	return program, opened.Digest, nil
}

func open(data []byte) (*envelope, error) {
	data, err := decompress(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	var opened envelope
	// A newer format may give the other fields other types, so it is looked at first.
	err = json.Unmarshal(data, &opened)
	switch {
	case opened.Format > newestFormat:
		return nil, fmt.Errorf("%w: it has format %d, and this one reads up to %d", ErrNewer, opened.Format, newestFormat)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	case opened.Format < mutationsFormat || opened.Program == nil:
		return nil, fmt.Errorf("%w: it is not the output of admitc bundle", ErrCorrupt)
	}
	var body bytes.Buffer
	_ = json.Compact(&body, opened.Program) // It has been parsed once.
	if actual := digestOf(body.Bytes()); actual != opened.Digest {
		return nil, fmt.Errorf("%w: it should have the digest %q, but has %q", ErrCorrupt, opened.Digest, actual)
	}
	return &opened, nil
}

func decompress(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		if data, err = io.ReadAll(io.LimitReader(reader, MaxSize+1)); err != nil {
			return nil, err
		}
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	return data, nil
}

func digestOf(program []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(program)) }
