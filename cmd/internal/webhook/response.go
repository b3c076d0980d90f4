package webhook

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/segmentio/asm/base64"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"admitc.dev/admitc/cmd/internal/webhook/plainjson"
	"admitc.dev/admitc/compiler/runtime/eval"
)

// response is the answer to a request, with the request's memory.
type response struct {
	claim
	body []byte
	// buffer, if set, holds body.
	buffer *[]byte
}

var responseBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *response) release() {
	const worthKeeping = 1 << 20
	if r.buffer != nil && cap(*r.buffer) <= worthKeeping {
		responseBuffers.Put(r.buffer)
	}
	r.claim.release()
}

// allow writes the response piece by piece, since nearly every request ends here.
func (r *response) allow(uid string, mutated eval.Mutated, digest string) error {
	// A patch can be far longer than the memory that it takes, since its values share their strings.
	bound := 0
	for _, operation := range mutated.Patch {
		bound += len(`{"op":"replace","path":,"value":},`) + plainjson.MaxLength(operation.Path) + plainjson.MaxLength(operation.Value)
	}
	if err := r.reserve(bound); err != nil {
		return err
	}
	r.buffer = responseBuffers.Get().(*[]byte)
	patch, err := appendPatch((*r.buffer)[:0], mutated.Patch)
	if err = cmp.Or(err, r.reserve(4*len(patch)-bound)); err != nil {
		return err
	}
	out := append(patch, `{"apiVersion":"`+reviewVersion+`","kind":"`+reviewKind+`","response":{"allowed":true,"uid":`...)
	out = plainjson.AppendString(out, uid)
	if len(patch) > 0 {
		out = appendBase64(append(out, `,"patchType":"JSONPatch","patch":"`...), patch)
		out = plainjson.AppendString(append(out, `","auditAnnotations":{"mutations":`...), strings.Join(mutated.Changed, ","))
		out = append(plainjson.AppendString(append(out, `,"bundle":`...), digest), '}')
	}
	*r.buffer = append(out, "}}"...)
	r.body = (*r.buffer)[len(patch):]
	return nil
}

// appendBase64 uses vector instructions, since the standard package takes as long as writing the patch does.
func appendBase64(out, data []byte) []byte {
	length := base64.StdEncoding.EncodedLen(len(data))
	out = slices.Grow(out, length)[:len(out)+length]
	base64.StdEncoding.Encode(out[len(out)-length:], data)
	return out
}

// appendPatch appends nothing for an empty patch.
func appendPatch(out []byte, patch []eval.PatchOperation) (_ []byte, err error) {
	opening, closing := `[{"op":"`, ""
	for _, operation := range patch {
		out = append(append(append(out, opening...), operation.Op...), `","path":`...)
		out = plainjson.AppendString(out, operation.Path)
		if operation.Value != nil {
			if out, err = plainjson.Append(append(out, `,"value":`...), operation.Value); err != nil {
				return nil, err
			}
		}
		opening, closing = `},{"op":"`, "}]"
	}
	return append(out, closing...), nil
}

func (r *response) deny(uid string, failure *eval.MutationError, digest string) error {
	message := failure.Error()
	if err := r.reserve(3 * plainjson.MaxLength(message)); err != nil {
		return err
	}
	return r.encode(uid, &admissionv1.AdmissionResponse{
		Result: forbidden(message), AuditAnnotations: map[string]string{"failed-mutation": failure.Mutation, "bundle": digest},
	})
}

func forbidden(message string) *metav1.Status {
	return &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message}
}

func (r *response) encode(uid string, answer *admissionv1.AdmissionResponse) (err error) {
	answer.UID = types.UID(uid)
	r.body, err = json.Marshal(admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: reviewVersion, Kind: reviewKind}, Response: answer})
	return err
}
