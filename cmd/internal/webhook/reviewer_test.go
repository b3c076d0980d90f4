package webhook

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func reviewerOf(program *ir.Program) *reviewer {
	v := must(newReviewer(program, "sha256:0", slog.New(slog.DiscardHandler)))
	v.memory = newMemory(defaultMemoryLimit / 4 * 3)
	return v
}

func unlimited(int) error { return nil }

func ask(v *reviewer, query string, body io.Reader) reply {
	recorder := httptest.NewRecorder()
	v.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/mutate"+query, body))
	return reply{status: recorder.Code, body: recorder.Body.String()}
}

func wantReply(t *testing.T, got reply, status int, text string) {
	t.Helper()
	if got.status != status || !strings.Contains(got.body, text) {
		t.Errorf("got %d %.200s, want %d and %q", got.status, got.body, status, text)
	}
}

func nested(depth int) string {
	return podReview("shop", `{"a": `+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}")
}

func TestWhatIsNoReviewOrPastALimitIsRefused(t *testing.T) {
	v := reviewerOf(labelling("a", `"x"`))
	for text, body := range map[string]string{
		"not an AdmissionReview: ": "{",
		"admission.k8s.io/v1":      strings.Replace(plainReview, "k8s.io/v1", "k8s.io/v1beta1", 1),
		"no request.uid":           strings.Replace(plainReview, "u-1", "", 1),
		"no request.object":        podReview("shop", "null"),
		"no request.oldObject":     strings.Replace(plainReview, "CREATE", "UPDATE", 1),
		"exceeded max depth":       nested(10_000),
	} {
		wantReply(t, ask(v, "", strings.NewReader(body)), http.StatusBadRequest, text)
	}
	huge := strings.Repeat(" ", maxBodyBytes+1)
	wantReply(t, ask(v, "", strings.NewReader(huge)), http.StatusRequestEntityTooLarge, "larger than 32 MiB")
	wantReply(t, ask(v, "", iotest.HalfReader(strings.NewReader(huge))), http.StatusRequestEntityTooLarge, "larger than 32 MiB")
}

func TestWhatAnAPIServerCanSendIsAnswered(t *testing.T) {
	v := reviewerOf(labelling("a", `"x"`))
	for _, body := range []string{
		nested(9_990),
		podReview("shop", `{"a": "`+strings.Repeat(`\u0001`, 3<<20)+`"}`),
		strings.Replace(podReview("shop", "null"), "CREATE", "DELETE", 1),
	} {
		wantReply(t, ask(v, "", strings.NewReader(body)), http.StatusOK, `"allowed":true`)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(data []byte) (int, error) { return f(data) }

func TestOneRequestTooManyIsRefusedAtOnce(t *testing.T) {
	v := reviewerOf(labelling("a", `"x"`))
	arrived, release, replies := make(chan struct{}), make(chan struct{}), make(chan reply)
	for range maxConcurrent {
		stalling := readerFunc(func([]byte) (int, error) {
			arrived <- struct{}{}
			<-release
			return 0, io.EOF
		})
		go func() { replies <- ask(v, "", io.MultiReader(stalling, strings.NewReader(plainReview))) }()
		<-arrived
	}
	wantReply(t, ask(v, "", strings.NewReader(plainReview)), http.StatusTooManyRequests, "more than 2048 requests")
	close(release)
	for range maxConcurrent {
		wantReply(t, <-replies, http.StatusOK, `"allowed":true`)
	}
	wantReply(t, ask(v, "", strings.NewReader(plainReview)), http.StatusOK, `"allowed":true`)
}

func TestARequestEndsWithinTheServersTimeout(t *testing.T) {
	program := labelling("a", `"key"`)
	edit := &program.Mutations[0].Rules[0].Create[0].Edits[0]
	edit.Value = ir.Value{Lookup: &ir.Lookup{Provider: "slow", Key: *edit.Value.Expr}}
	v := reviewerOf(program)
	v.resolve = func(ctx context.Context, _ string, _ []string) (map[string]eval.Answer, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	wantReply(t, ask(v, "?timeout=50ms", strings.NewReader(plainReview)), http.StatusServiceUnavailable, "time is up")
}

func TestAPanicFailsOneRequestOnly(t *testing.T) {
	v := reviewerOf(labelling("a", `"x"`))
	wantReply(t, ask(v, "", readerFunc(func([]byte) (int, error) { panic("a bug") })), http.StatusInternalServerError, "internal error")
	wantReply(t, ask(v, "", strings.NewReader(plainReview)), http.StatusOK, `"allowed":true`)
}

// FuzzReview holds the handler to a refusal, a denial, or a patch that applies.
func FuzzReview(f *testing.F) {
	const folder = "../../../compiler/runtime/bundle/testdata/"
	program, _, err := bundle.Decode(must(os.ReadFile(folder + "format1.json")))
	if err != nil {
		f.Fatal(err)
	}
	pod := string(must(os.ReadFile(folder + "pod.json")))
	f.Add(plainReview)
	f.Add(podReview("shop", pod))
	f.Add(strings.NewReplacer("CREATE", "UPDATE", `"oldObject": null`, `"oldObject": `+pod).Replace(podReview("shop", pod)))
	f.Add(podReview("", `{"metadata": [], "spec": {"containers": [null, 1, {"env": {}}]}}`))
	v := reviewerOf(program)
	f.Fuzz(func(t *testing.T, body string) {
		reply := ask(v, "", strings.NewReader(body))
		if reply.status != http.StatusOK && reply.status != http.StatusBadRequest {
			t.Fatalf("got %+v", reply)
		}
		if patch := reply.response().Patch; patch != nil {
			object := must(json.Marshal(must(decodeReview(body, unlimited)).Object))
			if _, err := must(jsonpatch.DecodePatch(patch)).Apply(object); err != nil {
				t.Fatalf("%s does not apply: %v", patch, err)
			}
		}
	})
}

func TestEveryFieldOfARequestReachesTheEvaluator(t *testing.T) {
	sent := admissionv1.AdmissionRequest{
		UID: "u", Operation: admissionv1.Update, SubResource: "sub", Name: "name", Namespace: "shop", DryRun: new(true),
		Kind: metav1.GroupVersionKind{Group: "g", Version: "v2", Kind: "K"}, RequestKind: &metav1.GroupVersionKind{Version: "v1"},
		Resource: metav1.GroupVersionResource{Group: "g", Version: "v2", Resource: "ks"}, RequestResource: &metav1.GroupVersionResource{Version: "v1"},
		UserInfo: authenticationv1.UserInfo{
			Username: "ann", UID: "7", Groups: []string{"dev"}, Extra: map[string]authenticationv1.ExtraValue{"scope": {"a", "b"}},
		},
	}
	sent.Object.Raw, sent.OldObject.Raw, sent.Options.Raw = []byte(`{"a": 1}`), []byte(`{"a": 2}`), []byte(`{"a": 3}`)
	got := must(decodeReview(string(must(json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: reviewVersion, Kind: reviewKind}, Request: &sent,
	}))), unlimited))
	got.Reserve = nil
	if diff := cmp.Diff(eval.Request{
		Operation: ir.Update, Subresource: "sub", Name: "name", Namespace: "shop", DryRun: true, User: sent.UserInfo,
		Kind: sent.Kind, RequestKind: sent.RequestKind, Resource: sent.Resource, RequestResource: sent.RequestResource,
		Object: map[string]any{"a": int64(1)}, OldObject: map[string]any{"a": int64(2)}, Options: map[string]any{"a": int64(3)},
	}, got.Request); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
