package audit

import (
	"io"
	"iter"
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
}

// Items yields the objects in the files' order.
func (f Files) Items() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		namespaces := manifest.Namespaces{}
		stdin := f.Stdin
		if inventory := f.Request.Inventory; f.FindNamespaces || inventory != nil {
			var copied spool
			defer copied.discard()
			for item := range f.read(io.TeeReader(stdin, &copied)) {
				namespaces.Add(item.Request.Object)
				if inventory != nil {
					_ = inventory.Add(item.Request) // An object that does not fit is reported when it is judged, and one without a name is not stored.
				}
			}
			stdin = io.MultiReader(copied.reader(), stdin)
		}
		empty := true
		for item := range f.read(stdin) {
			empty = false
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

func (f Files) read(stdin io.Reader) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for _, path := range f.Paths {
			if !f.readOne(path, stdin, yield) {
				return
			}
		}
	}
}

func (f Files) readOne(path string, stdin io.Reader, yield func(Item) bool) bool {
	name, input, err := build.Open(path, stdin)
	if err != nil {
		return yield(Item{Fault: err.Error(), Pos: diag.Pos{File: name, Line: 1, Column: 1}})
	}
	defer input.Close()
	for object, problem := range manifest.Stream(name, input) {
		item := Item{Pos: object.Pos, Request: f.Request}
		item.Request.Object = object.Content
		if problem != nil {
			item = Item{Pos: problem.Pos, Fault: strings.TrimSuffix(problem.Message+"; "+problem.Fix, "; ")}
		}
		if !manifest.RefOf(object.Content).IsToolConfiguration() && !yield(item) {
			return false
		}
	}
	return true
}
