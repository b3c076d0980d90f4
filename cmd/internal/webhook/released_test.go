package webhook

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/yaml"
)

const released = "../../../fixtures/released/"

func TestReleasedFlagsStillExist(t *testing.T) {
	flags := new(options).flags()
	for line := range strings.Lines(string(must(os.ReadFile(released + "flags.txt")))) {
		if name, ours := strings.CutPrefix(strings.TrimSpace(line), "admitc-webhook: --"); ours && flags.Lookup(name) == nil {
			t.Errorf("--%s is gone", name)
		}
	}
}

func TestReleasedBundleIsServed(t *testing.T) {
	var reviews []struct {
		Name    string
		Request admissionv1.AdmissionRequest
		Patch   json.RawMessage
	}
	if err := yaml.Unmarshal(must(os.ReadFile(released+"reviews.yaml")), &reviews); err != nil || len(reviews) == 0 {
		t.Fatalf("no reviews: %v", err)
	}
	r := launch(t, must(os.ReadFile(released+"bundle.json")))
	eventually(t, "both ports", func() bool { return len(addresses.FindAllString(r.stderr.String(), -1)) == 2 })
	r.address = addresses.FindAllStringSubmatch(r.stderr.String(), -1)[1][1]
	for _, review := range reviews {
		reply := r.mutate(fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": %s}`, must(json.Marshal(review.Request))))
		if !reply.response().Allowed || reply.response().Patch == nil {
			t.Fatalf("%s: no patch in %s", review.Name, reply.body)
		}
		patched := func(patch []byte) []byte {
			return must(must(jsonpatch.DecodePatch(patch)).Apply(review.Request.Object.Raw))
		}
		if got, want := patched(reply.response().Patch), patched(review.Patch); !jsonpatch.Equal(got, want) {
			t.Errorf("%s: got\n%s\nwant\n%s", review.Name, got, want)
		}
	}
}
