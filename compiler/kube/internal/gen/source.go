package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A release holds API packages by their last two path elements, such as "core/v1".
type release map[string]*apiPackage

type apiPackage struct {
	name, group string
	types       map[string]*declaration
	constants   map[string][]string // by type
	removed     map[string]int      // by kind: the first minor that no longer serves it
}

type declaration struct {
	pkg     *apiPackage
	imports map[string]string
	expr    ast.Expr
	markers markers
}

// markers are the comment lines that start with "+", without it.
type markers []string

func markersOf(groups ...*ast.CommentGroup) markers {
	var found markers
	for _, group := range groups {
		for line := range strings.Lines(group.Text()) {
			if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
				found = append(found, marker)
			}
		}
	}
	return found
}

func (m markers) has(name string) bool { return slices.Contains(m, name) }

func (m markers) values(name string) []string {
	var found []string
	for _, marker := range m {
		if value, ok := strings.CutPrefix(marker, name+"="); ok {
			found = append(found, value)
		}
	}
	return found
}

func packageName(importPath string) string {
	return path.Join(path.Base(path.Dir(importPath)), path.Base(importPath))
}

func (r release) read(dir string) error {
	p := &apiPackage{
		name:      packageName(filepath.ToSlash(dir)),
		types:     map[string]*declaration{},
		constants: map[string][]string{},
		removed:   map[string]int{},
	}
	r[p.name] = p
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, ".pb.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		p.readFile(file)
	}
	return nil
}

func (p *apiPackage) readFile(file *ast.File) {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		importPath := literal(spec.Path)
		alias := path.Base(importPath)
		if spec.Name != nil {
			alias = spec.Name.Name
		}
		imports[alias] = packageName(importPath)
	}
	previous := token.NoPos
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			p.readRemoval(decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					// The markers of a kind stand in a comment of their own, above its documentation.
					p.types[spec.Name.Name] = &declaration{p, imports, spec.Type, markersOf(between(file, previous, decl.Pos())...)}
				case *ast.ValueSpec:
					p.readConstant(spec)
				}
			}
		}
		previous = decl.End()
	}
}

func between(file *ast.File, from, to token.Pos) []*ast.CommentGroup {
	return slices.DeleteFunc(slices.Clone(file.Comments), func(c *ast.CommentGroup) bool {
		return c.Pos() < from || c.Pos() > to
	})
}

func (p *apiPackage) readConstant(spec *ast.ValueSpec) {
	if len(spec.Values) != 1 {
		return
	}
	if spec.Names[0].Name == "GroupName" {
		p.group = literal(spec.Values[0])
	}
	value, typ := spec.Values[0], spec.Type
	if conversion, ok := value.(*ast.CallExpr); ok && len(conversion.Args) == 1 {
		value, typ = conversion.Args[0], conversion.Fun
	}
	if name, ok := typ.(*ast.Ident); ok {
		p.constants[name.Name] = append(p.constants[name.Name], literal(value))
	}
}

// readRemoval reads func (*Kind) APILifecycleRemoved() (major, minor int) { return 1, 22 }.
func (p *apiPackage) readRemoval(decl *ast.FuncDecl) {
	if decl.Name.Name != "APILifecycleRemoved" {
		return
	}
	kind := decl.Recv.List[0].Type.(*ast.StarExpr).X.(*ast.Ident).Name
	minor := decl.Body.List[0].(*ast.ReturnStmt).Results[1].(*ast.BasicLit).Value
	p.removed[kind], _ = strconv.Atoi(minor)
}

// notLiteral stands for a constant that is not written as a string.
const notLiteral = "?"

func literal(expr ast.Expr) string {
	if lit, ok := expr.(*ast.BasicLit); ok && lit != nil {
		if text, err := strconv.Unquote(lit.Value); err == nil {
			return text
		}
	}
	return notLiteral
}
