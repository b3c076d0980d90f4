package celflow

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
)

func (a *analysis) macro(n *celast.Node, scope Scope) Shape {
	declared := n.Binds()
	target := a.shape(n.Target, scope)
	var bound Shape
	if n.Name == "optMap" || n.Name == "optFlatMap" {
		a.test(target)
		bound = target
	} else {
		bound = a.elements(target)
		defer func(repeats float64) { a.repeats = repeats }(a.repeats)
		a.repeats *= assumedLength(n.Target, target.union(Shape{Elements: &bound}))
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

// The large object on which costs are estimated.
const (
	assumedContainers = 50
	assumedEnvVars    = 100
	assumedItems      = 30
)

// AssumedLength is how many items a list is taken to have, given one of them.
func AssumedLength(item Shape) float64 {
	inList := func(names ...string) bool {
		return slices.ContainsFunc(item.Places, func(p Place) bool {
			return len(p.Path) > 1 && slices.Contains(names, p.Path[len(p.Path)-2].Field)
		})
	}
	switch {
	case inList("env"):
		return assumedEnvVars
	case inList("containers", "initContainers", "ephemeralContainers"):
		return assumedContainers
	}
	return assumedItems
}

func assumedLength(n *celast.Node, list Shape) float64 {
	switch {
	case n.Kind == celast.ListKind:
		return float64(len(n.Args))
	case list.Elements != nil:
		return AssumedLength(*list.Elements)
	}
	return assumedItems
}
