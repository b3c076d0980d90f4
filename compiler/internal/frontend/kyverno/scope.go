package kyverno

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/internal/frontend/jmespath"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

const serviceAccountPrefix = "system:serviceaccount:"

// scope is what a rule's variables can read.
type scope struct {
	*compiler
	names map[string]*sym.Value
	// judged is what a pattern is held to.
	judged *sym.Value
	depth  int
}

// These fields of request are not Kyverno's. They stand where it rewrites a query's text.
const (
	subjectField = "_subject"
	podField     = "_pod"
	oldPodField  = "_oldPod"
)

func text(n *celast.Node) *sym.Value { return sym.Of(sym.Typed(sym.String, n)) }

// name is a string in which the server allows no wildcard.
func name(n *celast.Node) *sym.Value {
	t := sym.Typed(sym.String, n)
	t.Plain = true
	return sym.Of(t)
}

func (c *compiler) newScope() scope {
	var schemas, podSchemas []*kube.Schema
	facts := c.target.Facts(c.Catalog)
	for _, kind := range facts {
		if schemas = append(schemas, kind.Schema); kind.PodPath != nil {
			podSchemas = append(podSchemas, kind.Schema.At(kind.PodPath))
		}
	}
	custom := facts == nil || slices.ContainsFunc(facts, func(k *kube.Kind) bool { return !k.Builtin })
	object := func(n *celast.Node) *sym.Value {
		return sym.Of(sym.Described(n, schemas, custom, "metadata", "kind", "apiVersion").Without(^sym.Object))
	}
	pod := func(n *celast.Node) *sym.Value {
		return sym.Of(sym.Described(n, podSchemas, false, "spec").Without(^sym.Object))
	}
	creates, deletes := c.target.OperationIn([]string{dialect.Create}), c.target.OperationIn([]string{dialect.Delete})
	operation := name(dialect.Operation)
	if len(c.target.Operations) == 1 {
		operation = sym.Of(sym.Constant(c.target.Operations[0]))
	}
	request := celast.Ident("request")
	optional := func(field string, value func(*celast.Node) *sym.Value) *sym.Value {
		return sym.If(request.Has(field), value(request.Select(field)), sym.Missing(field))
	}
	record := func(field string, parts ...string) *sym.Value {
		fields := map[string]*sym.Value{}
		for _, part := range parts {
			fields[part] = name(request.Select(field, part))
		}
		return sym.Of(sym.Record(fields))
	}
	noRoles := sym.Refused("a request does not say which roles its user has")
	fields := map[string]*sym.Value{
		"object":    sym.If(deletes, sym.NullValue, object(dialect.Object)),
		"oldObject": sym.If(creates, sym.NullValue, object(dialect.OldObject)),
		"operation": operation, "namespace": optional("namespace", name), "name": optional("name", text), "subResource": optional("subResource", name),
		"kind": record("kind", "group", "version", "kind"), "requestKind": record("requestKind", "group", "version", "kind"),
		"resource": record("resource", "group", "version", "resource"), "requestResource": record("requestResource", "group", "version", "resource"),
		"dryRun": sym.Of(sym.Typed(sym.Bool, celast.Snippet("request.?dryRun.orValue(false)"))),
		"userInfo": sym.Of(sym.Record(map[string]*sym.Value{
			"username": text(username), "groups": sym.If(request.Select("userInfo").Has("groups"), sym.Of(sym.Strings(request.Select("userInfo", "groups"))), sym.Missing("groups")),
			"uid":   text(celast.Snippet(`request.userInfo.?uid.orValue("")`)),
			"extra": sym.Of(sym.Typed(sym.Object, celast.Snippet("dyn(request.userInfo.?extra.orValue({}))"))),
		})),
		"roles": noRoles, "clusterRoles": noRoles, "uid": sym.Refused("CEL does not see request.uid"), "options": sym.Refused("request.options has no translation"),
		subjectField: object(c.subject()), podField: pod(celast.Ident("pod")), oldPodField: sym.If(creates, sym.NullValue, pod(podOf(dialect.OldObject, false))),
	}
	account := func(part int) *sym.Value {
		return name(celast.Snippet(`_0.startsWith(_1) && size(_0.split(":")) > 3 ? _0.split(":")[_2] : ""`, username, celast.Literal(serviceAccountPrefix), celast.Literal(part)))
	}
	s := scope{compiler: c, judged: fields[subjectField], names: map[string]*sym.Value{
		"request": sym.Of(sym.Record(fields)), "serviceAccountNamespace": account(2), "serviceAccountName": account(3),
		"images": sym.Refused("the variable images has no translation"),
	}}
	if c.Controllers != nil {
		s.judged = fields[podField]
	}
	return s
}

func (s scope) define(name string, value *sym.Value) scope {
	s.names = maps.Clone(s.names)
	s.names[name] = value
	return s
}

// with adds context entries. Kyverno loads each when it is first read, so one that fails does so there.
func (s scope) with(entries []contextEntry) scope {
	for _, entry := range entries {
		v := entry.Variable
		if strings.Contains(entry.Name.Value, ".") {
			s.Refuse(entry.Name.Pos, "a context entry's name cannot have a dot")
		}
		if v == nil {
			s.Refuse(entry.Name.Pos, "the context entry %s reads the cluster or a registry, and only a variable is translated", entry.Name.Value)
			continue
		}
		failed := sym.Error("a context variable has no value")
		fallback, value := failed, sym.NullValue
		if v.Default != nil {
			fallback = s.substitute(*v.Default)
		}
		switch {
		case v.Value != nil && v.JMESPath.Value != "":
			value = s.substitute(*v.Value).ThenAny(func(data sym.Term) *sym.Value { return s.search(v.JMESPath, sym.Of(data)).Recover(fallback) })
			fallback = failed
		case v.Value != nil:
			value, fallback = s.substitute(*v.Value).Otherwise(failed), failed
		case v.JMESPath.Value != "":
			value = s.query(v.JMESPath).Recover(sym.NullValue)
		}
		s = s.define(entry.Name.Value, value.ThenAny(func(t sym.Term) *sym.Value {
			if t.Type == sym.Null {
				return fallback
			}
			return sym.If(t.Is(sym.Null), fallback, sym.Of(t.Without(sym.Null)))
		}))
	}
	return s
}

var (
	// variableSyntax matches an innermost {{ }}.
	variableSyntax = regexp.MustCompile(`\\?\{\{(?:\{[^{}]*\}|[^{}])*\}\}`)
	// referenceSyntax matches $(./path), with which a pattern reads another of its own parts.
	referenceSyntax = regexp.MustCompile(`(^|[^\\])\$\([<>!=]*\.{0,2}/[^ ]*\)`)
	toPod           = strings.NewReplacer(
		"request.object.spec", "request."+podField+".spec", "request.object.metadata", "request."+podField+".metadata",
		"request.oldObject.spec", "request."+oldPodField+".spec", "request.oldObject.metadata", "request."+oldPodField+".metadata")
)

// query evaluates a JMESPath that may have variables in it.
func (s scope) query(written spec.Text) *sym.Value { return s.search(written, nil) }

func (s scope) search(written spec.Text, data *sym.Value) *sym.Value {
	source, holes := s.expand(written)
	return s.run(source, holes, data, written.Pos)
}

func (s scope) run(source string, holes []*sym.Value, data *sym.Value, at diag.Pos) *sym.Value {
	if s.Controllers != nil {
		source = toPod.Replace(source)
	}
	q, err := jmespath.Parse(source, holes...)
	if err != nil {
		return sym.Refused("the JMESPath on line %d cannot be translated: %v", at.Line, err)
	}
	return q.Search(cmp.Or(data, sym.Of(sym.Record(s.names))))
}

// expand replaces each {{ }} in a text by a hole, from the inside out.
func (s scope) expand(written spec.Text) (source string, holes []*sym.Value) {
	if source = written.Value; jmespath.HasHole(source) || referenceSyntax.MatchString(source) {
		return jmespath.Hole(0), []*sym.Value{sym.Refused("line %d has a $(reference), or a character for private use", written.Pos.Line)}
	}
	for {
		span := variableSyntax.FindStringIndex(source)
		if span == nil {
			return source, holes
		}
		found := source[span[0]:span[1]]
		inner := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(found[2:len(found)-2]), "-"))
		var value *sym.Value
		switch {
		case len(holes) == jmespath.MaxHoles:
			return jmespath.Hole(0), []*sym.Value{sym.Refused("line %d has more than %d variables", written.Pos.Line, jmespath.MaxHoles)}
		case found[0] == '\\':
			value = sym.Of(sym.Constant(found[1:]))
		case inner == "@":
			value = sym.Refused("{{ @ }} has no translation")
		default:
			if s.Controllers != nil {
				inner = toPod.Replace(inner)
			}
			// On DELETE a variable reads the old object in place of the new one.
			value = s.run(strings.ReplaceAll(inner, "request.object", "request."+subjectField), holes, nil, written.Pos)
		}
		source, holes = source[:span[0]]+jmespath.Hole(len(holes))+source[span[1]:], append(holes, value)
	}
}

// fill gives a text with its variables. One that is only a variable has that variable's type.
func (s scope) fill(written spec.Text) *sym.Value {
	source, holes := s.expand(written)
	if last := len(holes) - 1; last >= 0 && source == jmespath.Hole(last) {
		return holes[last]
	}
	return jmespath.Fill(source, holes)
}

// substitute gives JSON with the variables in its strings filled in.
func (s scope) substitute(v spec.Value) *sym.Value {
	if written, ok := v.Scalar.(string); ok {
		return s.fill(spec.Text{Value: written, Pos: v.Pos})
	}
	if !hasVariable(v) {
		plain, _ := v.Plain()
		return sym.Of(sym.Constant(plain))
	}
	fails, fields, items := sym.False, map[string]*sym.Value{}, []*sym.List(nil)
	for _, entry := range v.Map {
		if strings.Contains(entry.Key.Value, "{{") {
			return sym.Refused("the key on line %d is computed", entry.Key.Pos.Line)
		}
		fields[entry.Key.Value] = s.substitute(entry.Value)
		fails = sym.Or(fails, fields[entry.Key.Value].Fails())
	}
	for _, each := range v.List {
		item := s.substitute(each)
		fails, items = sym.Or(fails, item.Fails()), append(items, item.Spread(sym.One))
	}
	whole := sym.Record(fields)
	if v.List != nil {
		whole = sym.ArrayOf(sym.Concat(items...))
	}
	return sym.If(fails, sym.Error("a variable has no value"), sym.Of(whole))
}

func hasVariable(v spec.Value) bool {
	written, _ := v.Scalar.(string)
	return strings.Contains(written, "{{") || referenceSyntax.MatchString(written) || slices.ContainsFunc(v.List, hasVariable) ||
		slices.ContainsFunc(v.Map, func(e spec.Entry) bool { return strings.Contains(e.Key.Value, "{{") || hasVariable(e.Value) })
}
