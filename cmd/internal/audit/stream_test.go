package audit

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

func TestResultsKeepTheirOrderAndReadingStaysJustAhead(t *testing.T) {
	var read atomic.Int64
	endless := func(yield func(Item) bool) {
		for yield(Item{Pos: diag.Pos{Line: int(read.Add(1))}}) {
		}
	}
	want := 1
	for line := range inParallel(endless, func(item Item) (int, *Fault) { return item.Pos.Line, nil }) {
		if ahead := int(read.Load()) - line; line != want || ahead > 32*runtime.GOMAXPROCS(0) {
			t.Fatalf("want result %d, got %d with %d more read", want, line, ahead)
		}
		if want++; want > 10_000 {
			break
		}
	}
}

// heapGauge is a Writer that measures the live heap early and late in a run.
type heapGauge struct {
	Writer
	findings, early, late int
	heaps                 []int64
}

func (g *heapGauge) Finding(f *Finding) error {
	if g.findings++; g.findings == g.early || g.findings == g.late {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		g.heaps = append(g.heaps, int64(stats.HeapAlloc))
	}
	return g.Writer.Finding(f)
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

func TestMemoryDoesNotGrowWithTheObjectsInAnyFormat(t *testing.T) {
	program, diags := compiler.Compile([]spec.Source{{Name: "specs.yaml", Content: []byte(`
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: echo}
spec:
  severity: HIGH
  match: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {audited: "true"}}}
  checks: [{require: "false", message: {$cel: object.data.text}}]`)}}, compiler.Options{})
	if program == nil {
		t.Fatal(diags)
	}
	admitter, err := admit.New(program.IR(), program.Catalog())
	if err != nil {
		t.Fatal(err)
	}

	const objects, size = 2000, 4000
	text := strings.Repeat("x", size)
	for name, format := range map[string]func(io.Writer) (Writer, error){"text": Text, "json": JSON, "sarif": SARIF, "policyreport": PolicyReport} {
		t.Run(name, func(t *testing.T) {
			stdin, feed := io.Pipe()
			go func() {
				defer feed.Close()
				fmt.Fprintln(feed, "apiVersion: v1\nkind: List\nitems:")
				for i := range objects {
					fmt.Fprintf(feed, "- {apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {text: %s}}\n", i, text)
				}
				fmt.Fprintln(feed, `- {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {audited: "true"}}}`)
			}()
			var written byteCounter
			writer, _ := format(&written)
			gauge := &heapGauge{Writer: writer, early: objects / 4, late: objects}
			files := Files{Paths: []string{build.Stdin}, Stdin: stdin, FindNamespaces: admitter.ReadsNamespaces()}
			summary, err := Run(t.Context(), admitter, files.Items(), gauge, func(fault Fault) { t.Error(fault) })
			if err != nil || summary.Denied != objects || written < objects*size {
				t.Fatalf("wrote %d bytes: %+v, %v", written, summary, err)
			}
			if growth := gauge.heaps[1] - gauge.heaps[0]; growth > objects*size/4 {
				t.Errorf("the heap grew by %d bytes", growth)
			}
		})
	}
}

func TestItemsThatAreReadAheadComeInOrderAndEndWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	isAhead, ended := make(chan struct{}), make(chan struct{})
	items := readAhead(ctx, func(yield func(Item) bool) {
		defer close(ended)
		for line := 1; yield(Item{Pos: diag.Pos{Line: line}}); line++ {
			if line == 10 {
				close(isAhead)
			}
		}
	})
	<-isAhead
	want := 1
	for item := range items {
		if item.Pos.Line != want {
			t.Fatalf("got item %d, want %d", item.Pos.Line, want)
		}
		if want++; want > 10_000 {
			break
		}
	}
	cancel()
	<-ended
}
