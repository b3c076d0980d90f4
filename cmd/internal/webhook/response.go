package webhook

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"admitc.dev/admitc/cmd/internal/webhook/plainjson"
	"admitc.dev/admitc/compiler/runtime/eval"
)

// buffers is the memory that one request after another reads and writes in.
type buffers struct{ body, patch, response []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

func (b *buffers) release() {
	const worthKeeping = 1 << 20
	if cap(b.body)+cap(b.response) <= worthKeeping {
		bufferPool.Put(b)
	}
}

// allow writes the response piece by piece, since nearly every request ends here.
func (b *buffers) allow(uid string, mutated eval.Mutated, digest string) error {
	out := append(b.response[:0], `{"apiVersion":"`+reviewVersion+`","kind":"`+reviewKind+`","response":{"allowed":true,"uid":`...)
	out = plainjson.AppendString(out, uid)
	if len(mutated.Patch) > 0 {
		if err := b.encodePatch(mutated.Patch); err != nil {
			return err
		}
		out = base64.StdEncoding.AppendEncode(append(out, `,"patchType":"JSONPatch","patch":"`...), b.patch)
		out = plainjson.AppendString(append(out, `","auditAnnotations":{"mutations":`...), strings.Join(mutated.Changed, ","))
		out = append(plainjson.AppendString(append(out, `,"bundle":`...), digest), '}')
	}
	b.response = append(out, "}}"...)
	return nil
}

func (b *buffers) encodePatch(patch []eval.PatchOperation) (err error) {
	out, opening := b.patch[:0], `[{"op":`
	for _, operation := range patch {
		out = plainjson.AppendString(append(out, opening...), operation.Op)
		out = plainjson.AppendString(append(out, `,"path":`...), operation.Path)
		if operation.Value != nil {
			if out, err = plainjson.Append(append(out, `,"value":`...), operation.Value); err != nil {
				return err
			}
		}
		opening = `},{"op":`
	}
	b.patch = append(out, "}]"...)
	return nil
}

func (b *buffers) deny(uid string, failure *eval.MutationError, digest string) (err error) {
	b.response, err = json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: reviewVersion, Kind: reviewKind},
		Response: &admissionv1.AdmissionResponse{
			UID: types.UID(uid),
			Result: &metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: failure.Error(),
			},
			AuditAnnotations: map[string]string{"failed-mutation": failure.Mutation, "bundle": digest},
		},
	})
	return err
}
