package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// scalars are the Go types that JSON does not see as they are declared.
var scalars = map[string]string{
	"string": "string", "bool": "bool", "int32": "int32", "int64": "int64", "int": "int64", "float64": "number",
	"pkg/types.UID":                                   "string",
	"pkg/types.NodeName":                              "string",
	"api/resource.Quantity":                           "quantity",
	"util/intstr.IntOrString":                         "intstr",
	"pkg/runtime.RawExtension":                        "any",
	"core/v1.ResourceList":                            "{}milliquantity",
	"meta/v1.Time":                                    "time",
	"meta/v1.MicroTime":                               "microtime",
	"meta/v1.Duration":                                "string",
	"meta/v1.FieldsV1":                                "any",
	"apiextensions/v1.JSONSchemaProps":                "any",
	"apiextensions/v1.CustomResourceDefinitionStatus": "any",
}

// A row describes a kind or a field in a run of releases.
type row struct {
	text        string
	first, last int
}

type rows map[string][]row

func (r rows) put(name, text string, minor int) {
	if runs := r[name]; len(runs) > 0 && runs[len(runs)-1].text == text && runs[len(runs)-1].last == minor-1 {
		runs[len(runs)-1].last = minor
		return
	}
	r[name] = append(r[name], row{text, minor, minor})
}

func (r rows) format(out *bytes.Buffer, prefix string) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		for _, run := range r[name] {
			fmt.Fprintf(out, "%s%s %s", prefix, name, run.text)
			if run.first > oldest {
				fmt.Fprintf(out, " since=%d", run.first)
			}
			if run.last < newest {
				fmt.Fprintf(out, " until=%d", run.last)
			}
			out.WriteByte('\n')
		}
	}
}

type table struct {
	kinds   rows
	structs map[string]rows

	// The release being added.
	minor   int
	release release
	seen    map[string]bool
	err     error
}

func newTable() *table { return &table{kinds: rows{}, structs: map[string]rows{}} }

func (t *table) add(minor int, r release) error {
	t.minor, t.release, t.seen = minor, r, map[string]bool{}
	for _, p := range r {
		if strings.Contains(p.name, "alpha") {
			continue // off by default, and remade from one release to the next
		}
		for name, d := range p.types {
			removed, leaves := p.removed[name]
			if d.markers.has("genclient") && !d.markers.has("genclient:noVerbs") && (!leaves || minor < removed) {
				t.addKind(name, d)
			}
		}
	}
	return t.err
}

func (t *table) addKind(name string, d *declaration) {
	_, version, _ := strings.Cut(d.pkg.name, "/")
	words := []string{plural(name), t.typeOf(d, ast.NewIdent(name)).name}
	if d.markers.has("genclient:nonNamespaced") {
		words = append(words, "cluster")
	}
	if slices.ContainsFunc(d.markers, func(m string) bool { return strings.HasPrefix(m, "genclient:method=UpdateScale") }) {
		words = append(words, "scale")
	}
	t.kinds.put(d.pkg.group+"/"+version+"/"+name, strings.Join(words, " "), t.minor)
}

func plural(kind string) string {
	name := strings.ToLower(kind)
	switch {
	case name == "endpoints":
		return name
	case strings.HasSuffix(name, "s"):
		return name + "es"
	case strings.HasSuffix(name, "y"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}

type fieldType struct {
	name     string
	enum     []string
	pointer  bool
	isStruct bool // to encoding/json, which never omits one
}

func (t *table) typeOf(in *declaration, expr ast.Expr) fieldType {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		target := t.typeOf(in, expr.X)
		target.pointer = true
		return target
	case *ast.ArrayType:
		if name, ok := expr.Elt.(*ast.Ident); ok && name.Name == "byte" {
			return fieldType{name: "bytes"}
		}
		elem := t.typeOf(in, expr.Elt)
		return fieldType{name: "[]" + elem.name, enum: elem.enum}
	case *ast.MapType:
		return fieldType{name: "{}" + t.typeOf(in, expr.Value).name}
	}
	name, d := t.resolve(in, expr)
	if scalar, ok := scalars[name]; ok {
		return fieldType{name: scalar, isStruct: scalar == "quantity" || scalar == "intstr"}
	}
	if d == nil {
		t.err = fmt.Errorf("%s uses the unknown type %s", in.pkg.name, name)
		return fieldType{}
	}
	if _, ok := d.expr.(*ast.StructType); ok {
		if !t.seen[name] {
			t.seen[name] = true
			t.addFields(name, d)
		}
		return fieldType{name: name, isStruct: true}
	}
	underlying := t.typeOf(d, d.expr)
	_, bare, _ := strings.Cut(name, ".")
	if values := d.pkg.constants[bare]; d.markers.has("enum") && !slices.Contains(values, notLiteral) {
		underlying.enum = slices.Compact(slices.Sorted(slices.Values(values)))
	}
	return underlying
}

func (t *table) resolve(in *declaration, expr ast.Expr) (string, *declaration) {
	pkg, name := in.pkg.name, ""
	switch expr := expr.(type) {
	case *ast.Ident:
		if name = expr.Name; !expr.IsExported() {
			return name, nil
		}
	case *ast.SelectorExpr:
		pkg, name = in.imports[expr.X.(*ast.Ident).Name], expr.Sel.Name
	}
	if p := t.release[pkg]; p != nil {
		return pkg + "." + name, p.types[name]
	}
	return pkg + "." + name, nil
}

func (t *table) addFields(owner string, d *declaration) {
	if t.structs[owner] == nil {
		t.structs[owner] = rows{}
	}
	declared, ok := d.expr.(*ast.StructType)
	if !ok {
		_, aliased := t.resolve(d, d.expr)
		t.addFields(owner, aliased)
		return
	}
	for _, field := range declared.Fields.List {
		if field.Tag == nil {
			continue
		}
		tag := reflect.StructTag(literal(field.Tag))
		name, options, _ := strings.Cut(tag.Get("json"), ",")
		switch name {
		case "-":
		case "":
			_, inlined := t.resolve(d, field.Type)
			t.addFields(owner, inlined)
		default:
			words := describe(t.typeOf(d, field.Type), strings.Contains(options, "omitempty"), markersOf(field.Doc), tag)
			t.structs[owner].put(name, strings.Join(words, " "), t.minor)
		}
	}
}

func describe(typ fieldType, omitEmpty bool, m markers, tag reflect.StructTag) []string {
	words := []string{typ.name}
	collection := strings.HasPrefix(typ.name, "[]") || strings.HasPrefix(typ.name, "{}") || typ.name == "bytes"
	switch {
	case typ.pointer && omitEmpty, typ.name == "any", strings.HasSuffix(typ.name, "time"):
	case typ.pointer:
		words = append(words, "null")
	case collection && !omitEmpty:
		words = append(words, "null", "omitzero")
	case typ.isStruct, !omitEmpty:
		words = append(words, "always")
	default:
		words = append(words, "omitzero")
	}
	if m.has("required") || !omitEmpty && !m.has("optional") {
		words = append(words, "required")
	}
	keys := m.values("listMapKey")
	if key := tag.Get("patchMergeKey"); keys == nil && key != "" && !m.has("listType=atomic") {
		keys = []string{key}
	}
	if keys != nil {
		words = append(words, "keys="+strings.Join(keys, ","))
	}
	if typ.enum != nil {
		words = append(words, "enum="+strings.Join(typ.enum, ","))
	}
	return words
}

func (t *table) format() []byte {
	var out bytes.Buffer
	out.WriteString("# Code generated by internal/gen from the types of k8s.io/api. DO NOT EDIT.\n")
	t.kinds.format(&out, "kind ")
	for _, name := range slices.Sorted(maps.Keys(t.structs)) {
		fmt.Fprintf(&out, "type %s\n", name)
		t.structs[name].format(&out, "\t")
	}
	return out.Bytes()
}
