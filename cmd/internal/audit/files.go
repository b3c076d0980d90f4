package audit

import (
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
)

// Files is a source of objects.
type Files struct {
	// Paths come from build.Files.
	Paths []string
	Stdin io.Reader
	// Request holds what the requests have in common.
	Request admit.Request
	// FindNamespaces reads everything twice, since a Namespace may follow its objects.
	// So does a Request with an Inventory, which gains the objects.
	FindNamespaces bool

	// started is the first reading, if ReadAhead has begun it.
	started iter.Seq[Item]
}

// ReadAhead begins to parse the files, since compiling the specs leaves a core idle. Only Paths
// need be set. Standard input waits, as it is not yet known whether it must be kept.
func (f *Files) ReadAhead(ctx context.Context) {
	if !slices.Contains(f.Paths, build.Stdin) {
		f.started = readAhead(ctx, f.read(nil))
	}
}

// Items yields the objects in the files' order.
func (f *Files) Items() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		namespaces := manifest.Namespaces{}
		stdin := f.Stdin
		if inventory := f.Request.Inventory; f.FindNamespaces || inventory != nil {
			var copied spool
			defer copied.discard()
			for item := range f.read(io.TeeReader(stdin, &copied)) {
				namespaces.Add(item.Request.Object)
				if inventory != nil {
					// An object that does not fit is reported when it is judged, and one without a name is not stored.
					_ = inventory.Add(f.requestFor(item.Request.Object))
				}
			}
			stdin = io.MultiReader(copied.reader(), stdin)
		}
		empty := true
		for item := range f.read(stdin) {
			empty = false
			item.Request = f.requestFor(item.Request.Object)
			item.Request.Namespace = namespaces.Of(item.Request.Object, f.Request.DefaultNamespace)
			if !yield(item) {
				return
			}
		}
		if empty { // as when the command before a pipe has failed
			yield(Item{Fault: "the input holds no object"})
		}
	}
}

func (f *Files) requestFor(object map[string]any) admit.Request {
	request := f.Request
	request.Object = object
	return request
}

// read yields items whose requests have only their objects.
func (f *Files) read(stdin io.Reader) iter.Seq[Item] {
	if started := f.started; started != nil {
		f.started = nil
		return started
	}
	paths := f.Paths
	return func(yield func(Item) bool) {
		for _, path := range paths {
			if !readOne(path, stdin, yield) {
				return
			}
		}
	}
}

func readOne(path string, stdin io.Reader, yield func(Item) bool) bool {
	name, input, err := build.Open(path, stdin)
	if err != nil {
		return yield(Item{Fault: err.Error(), Pos: diag.Pos{File: name, Line: 1, Column: 1}})
	}
	defer input.Close()
	for object, problem := range manifest.Stream(name, input) {
		item := Item{Pos: object.Pos, Request: admit.Request{Object: object.Content}}
		if problem != nil {
			item = Item{Pos: problem.Pos, Fault: strings.TrimSuffix(problem.Message+"; "+problem.Fix, "; ")}
		}
		if !manifest.RefOf(object.Content).IsToolConfiguration() && !yield(item) {
			return false
		}
	}
	return true
}
