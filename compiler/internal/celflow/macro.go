package celflow

import (
	"maps"

	"admitc.dev/admitc/compiler/celast"
)

func (a *analysis) macro(n *celast.Node, scope Scope) Shape {
	declared := n.Binds()
	target := a.shape(n.Target, scope)
	a.noteMapWalk(n, target)
	var bound Shape
	if n.Name == "optMap" || n.Name == "optFlatMap" {
		a.test(target)
		bound = target
	} else {
		bound = a.elements(target)
	}
	// Of two variables the first is an index or a key, which elements has read.
	scope = scope.With(declared[0], Shape{}).With(declared[len(declared)-1], bound)
	if texts := constantTexts(n.Target); texts != nil {
		outer := scope.texts
		scope.texts = map[string][]string{declared[len(declared)-1]: texts}
		maps.Copy(scope.texts, outer)
	}

	conditions, last := n.Args[len(declared):len(n.Args)-1], n.Args[len(n.Args)-1]
	for _, condition := range conditions {
		a.read(a.shape(condition, scope))
	}
	body := a.shape(last, scope)
	switch n.Name {
	case "map", "transformList":
		return Shape{Elements: &body}
	case "optMap", "optFlatMap":
		return body
	case "filter", "sortBy":
		a.read(body)
		return Shape{Elements: &bound}
	}
	a.read(body)
	return Shape{}
}
