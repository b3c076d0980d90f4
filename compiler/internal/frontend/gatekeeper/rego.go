package gatekeeper

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/rego"
	"admitc.dev/admitc/compiler/spec"
)

// regoSource is a template's Rego. Its syntax version is found by parsing.
type regoSource struct {
	Rego    spec.Text   `spec:"rego,required"`
	Libs    []spec.Text `spec:"libs"`
	Version spec.Text   `spec:"version" enum:"v0,v1"`

	modules  map[string]spec.Text
	compiled *rego.Template
	// untranslatable is held back until a constraint uses the template.
	untranslatable error
}

func (s *regoSource) compile(template document) (problems diag.List) {
	s.modules = map[string]spec.Text{"rego": s.Rego}
	libs := make([]rego.Module, len(s.Libs))
	for i, lib := range s.Libs {
		libs[i] = rego.Module{Name: "libs[" + strconv.Itoa(i) + "]", Source: lib.Value}
		s.modules[libs[i].Name] = lib
	}
	var err error
	if s.compiled, err = rego.Compile(rego.Module{Name: "rego", Source: s.Rego.Value}, libs); err == nil {
		return nil
	}
	if fault := s.diagnose(err, template); fault.Code != diag.Unsupported {
		return diag.List{fault}
	}
	s.untranslatable = err
	return nil
}

// translate gives the policy the template's checks under those parameters.
func (s *regoSource) translate(into *policy, parameters any, target rego.Target) diag.List {
	if parameters == nil {
		parameters = map[string]any{}
	}
	var translation rego.Translation
	err := s.untranslatable
	if err == nil {
		translation, err = s.compiled.Translate(parameters, target)
	}
	if err != nil {
		fault := s.diagnose(err, into.template.from)
		fault.Names = append(fault.Names, into.Name.Value)
		fault.Notes = []diag.Note{{Message: "needed for " + into.from.String(), Pos: into.Name.Pos}}
		return diag.List{fault}
	}
	at := s.Rego.Pos
	for _, variable := range translation.Variables {
		into.Variables = append(into.Variables, spec.Variable{Name: spec.Text{Value: variable.Name, Pos: at}, Expression: spec.CEL(variable.Expression, at)})
	}
	into.Inventory = inventoryOf(translation.Inventory, at)
	into.Checks = []spec.Check{{Pos: at, Violations: spec.CEL(translation.Violations, at)}}
	return nil
}

func (s *regoSource) diagnose(err error, template document) *diag.Diagnostic {
	fault := &diag.Diagnostic{Severity: diag.Error, Code: diag.Spec, Pos: s.Rego.Pos, Names: []string{template.Name().Value}}
	reason := err.Error()
	if located := (*rego.Error)(nil); errors.As(err, &located) {
		reason = located.Reason
		if module, ok := s.modules[located.Module]; ok {
			fault.Pos = module.At(offsetOf(module.Value, located.Line, located.Column))
		}
		if located.Unsupported {
			fault.Code = diag.Unsupported
		}
	}
	fault.Message = "the Rego of " + template.String() + ": " + reason
	return fault
}

// offsetOf returns the offset, in runes, of a line and column that count from 1.
func offsetOf(text string, line, column int) int {
	offset := max(column-1, 0)
	for passed := range strings.Lines(text) {
		if line--; line <= 0 {
			break
		}
		offset += utf8.RuneCountInString(passed)
	}
	return offset
}
