package webhook

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// The API server drops a warning that has a control character, and cuts all of them once they are long.
const maxDenial, maxWarning = 5120, 3500

// validate judges a request by the bundle's policies.
func (v *reviewer) validate(ctx context.Context, d *decision, out *response) *httpError {
	request := &d.request.Request
	var unreachable error
	if read := request.NamespaceObject; read != nil {
		request.NamespaceObject = func(ctx context.Context) (map[string]any, error) {
			namespace, err := read(ctx)
			unreachable = cmp.Or(unreachable, err)
			return namespace, err
		}
	}
	violations := v.evaluator.Validate(ctx, request)
	if err := cmp.Or(unreachable, context.Cause(ctx)); err != nil {
		return &httpError{http.StatusServiceUnavailable, err}
	}
	answer := verdict(violations, v.digest)
	if d.outcome, d.violations = allowed, violations; !answer.Allowed {
		d.outcome = denied
	}
	if err := out.encode(d.request.uid, answer); err != nil {
		return httpErrorf(http.StatusInternalServerError, "encoding the response: %w", err)
	}
	return nil
}

// verdict has one text for each violated policy, in the form that the API server's own policies give.
func verdict(violations []eval.Violation, digest string) *admissionv1.AdmissionResponse {
	response := &admissionv1.AdmissionResponse{Allowed: true}
	var all, denials []string
	for len(violations) > 0 {
		first := violations[0]
		var messages []string
		for ; len(violations) > 0 && violations[0].Policy == first.Policy; violations = violations[1:] {
			messages = append(messages, violations[0].Messages...)
		}
		text := first.Policy + ": " + strings.Join(slices.Compact(messages), "; ")
		text = text[:min(len(text), 16*maxDenial)] // enough for oneLine to cut
		if first.Severity != "" {
			text = "[" + string(first.Severity) + "] " + text
		}
		switch all = append(all, text); first.Action {
		case ir.Deny:
			denials = append(denials, text)
		case ir.Warn:
			response.Warnings = append(response.Warnings, oneLine(text, maxWarning))
		case ir.Audit:
		}
	}
	if all != nil {
		response.AuditAnnotations = map[string]string{"violations": oneLine(strings.Join(all, "; "), maxDenial), "bundle": digest}
	}
	if denials != nil {
		response.Allowed, response.Result = false, forbidden(oneLine(strings.Join(denials, "; "), maxDenial))
	}
	return response
}

func oneLine(text string, limit int) string {
	const ellipsis = " ..."
	if text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
