package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestADocumentThatIsNoObjectIsAnErrorAndHidesNoOther(t *testing.T) {
	objects, problems := Read("f", strings.NewReader(`replicas: 1
---
- 1
---
{apiVersion: v1, kind: Pod}
---
{apiVersion: v1, kind: Pod, metadata: {generateName: web-, namespace: shop}}
`))
	var got []string
	for _, object := range objects {
		got = append(got, fmt.Sprint(object.Pos, " ", RefOf(object.Content)))
	}
	for _, problem := range problems {
		got = append(got, fmt.Sprint(problem.Pos, " ", problem.Code))
	}
	if diff := cmp.Diff([]string{"f:5:1 Pod", "f:7:1 Pod shop/web-", "f:1:1 syntax", "f:3:1 syntax"}, got); diff != "" {
		t.Error(diff)
	}
}
