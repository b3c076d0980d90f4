package gatekeeper

import (
	"regexp"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

type assignImageSpec struct {
	mutatorSpec
	Parameters imageParts `spec:"parameters,required"`
}

type imageParts struct {
	Pos       diag.Pos
	PathTests []pathTest `spec:"pathTests"`
	Domain    spec.Text  `spec:"assignDomain"`
	Path      spec.Text  `spec:"assignPath"`
	Tag       spec.Text  `spec:"assignTag"`
}

var imageDomain = regexp.MustCompile(`^(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?$`)

func (t *translator) assignImage(doc document) {
	var source assignImageSpec
	if !t.decode(doc, &source) {
		return
	}
	parts := source.Parameters
	p := t.testedLocation(source.Location, parts.PathTests)
	if !t.checkImageParts(parts) || p == nil || !t.outsideMetadata(doc, p) || !t.endsInField(doc, p) || !t.keepsKey(p) {
		return
	}
	var steps []spec.Step
	// Where there is no image yet, only parts that include a path make one.
	if parts.Path.Value != "" && (p.absent > 0 || p.createsItems()) {
		fresh := *p
		if fresh.absent == 0 {
			fresh.absent = len(p.location)
		}
		steps = append(steps, fresh.assign(spec.Value{Pos: parts.Path.Pos, Scalar: parts.reference()}))
	}
	if p.absent == 0 {
		steps = append(steps, parts.rewrite(p))
	}
	if len(steps) == 0 {
		t.diags.Errorf(diag.Spec, parts.Pos, "%s applies where there is no image, so it needs assignPath to make one", doc)
		return
	}
	t.addMutator(doc, source.mutatorSpec, p, steps...)
}

func (t *translator) checkImageParts(parts imageParts) bool {
	firstComponent, _, nested := strings.Cut(parts.Path.Value, "/")
	switch domain, tag := parts.Domain.Value, parts.Tag.Value; {
	case parts.reference() == "":
		t.diags.Errorf(diag.Spec, parts.Pos, "AssignImage needs at least one of assignDomain, assignPath and assignTag")
	case domain != "" && !imageDomain.MatchString(domain):
		t.diags.Errorf(diag.Spec, parts.Domain.Pos, "assignDomain must be a host with a dot, or localhost, and an optional port, not %q", domain)
	case tag != "" && (len(tag) == 1 || !strings.ContainsAny(tag[:1], ":@")):
		t.diags.Errorf(diag.Spec, parts.Tag.Pos, `assignTag must be ":TAG" or "@DIGEST", not %q`, tag)
	case domain == "" && nested && (strings.Contains(firstComponent, ".") || firstComponent == "localhost"):
		t.diags.Errorf(diag.Spec, parts.Path.Pos, "%q in assignPath would be read as a domain", firstComponent).
			Fix = "give it as assignDomain"
	default:
		return true
	}
	return false
}

func (parts imageParts) reference() string {
	if parts.Domain.Value == "" {
		return parts.Path.Value + parts.Tag.Value
	}
	return parts.Domain.Value + "/" + parts.Path.Value + parts.Tag.Value
}

func (parts imageParts) rewrite(p *testedLocation) spec.Step {
	step := p.selectingStep()
	step.Image, step.AsWritten = p.target(), true
	step.Registry, step.Repository = unlessEmpty(parts.Domain), unlessEmpty(parts.Path)
	if tag, ok := strings.CutPrefix(parts.Tag.Value, ":"); ok {
		step.Tag = spec.Text{Value: tag, Pos: parts.Tag.Pos}
	} else if digest, ok := strings.CutPrefix(parts.Tag.Value, "@"); ok {
		step.Digest = spec.Text{Value: digest, Pos: parts.Tag.Pos}
	}
	return step
}

// unlessEmpty makes "" a field that is not given, as it is to Gatekeeper.
func unlessEmpty(text spec.Text) spec.Text {
	if text.Value == "" {
		return spec.Text{}
	}
	return text
}
