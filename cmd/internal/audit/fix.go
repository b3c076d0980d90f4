package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Fixer brings a cluster's objects in line with the mutations, where that can be done in place.
type Fixer struct {
	Cluster  *Cluster
	Admitter *admit.Admitter
	// Templates allows changes that start a rollout. Without Write, the changes are only shown.
	Templates, Write bool
	Out              io.Writer
}

// Run returns how many objects have something to fix, and how many could not be read or written.
func (f *Fixer) Run(ctx context.Context, onFault func(Fault)) (fixes, faults int) {
	for item := range f.Cluster.Items(ctx) {
		found, err := f.fix(ctx, item)
		if fixes += oneIf(found); err != nil {
			faults++
			onFault(Fault{Message: err.Error()})
		}
	}
	return fixes, faults
}

func (f *Fixer) fix(ctx context.Context, item Item) (found bool, err error) {
	if item.Fault != "" {
		return false, errors.New(item.Fault)
	}
	stored := unstructured.Unstructured{Object: item.Request.Object}
	r := f.Cluster.resourceOf(stored.GroupVersionKind())
	client := f.Cluster.client.Resource(r.GroupVersionResource).Namespace(stored.GetNamespace())
	var fix *admit.Fix
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if fix, err = f.Admitter.Fix(ctx, item.Request, f.Templates); fix == nil || !f.Write {
			return err
		}
		patch, err := mergePatch(fix)
		if err != nil {
			return err
		}
		_, err = client.Patch(ctx, stored.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "admitc"})
		if apierrors.IsConflict(err) { // someone has edited it since, so the fix is worked out anew
			current, err := client.Get(ctx, stored.GetName(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			item = f.Cluster.item(ctx, r, current)
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("%s: %w", manifest.RefOf(stored.Object), err)
	}
	if fix == nil || err != nil {
		return false, nil
	}
	return true, f.show(fix)
}

// mergePatch names the version that was read, so that the server refuses it after any other edit.
func mergePatch(fix *admit.Fix) ([]byte, error) {
	unversioned := &unstructured.Unstructured{Object: ir.Clone(fix.From)}
	unversioned.SetResourceVersion("")
	from, fromErr := json.Marshal(unversioned.Object)
	to, toErr := json.Marshal(fix.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

func (f *Fixer) show(fix *admit.Fix) (err error) {
	subject, diff := manifest.RefOf(fix.From), "  the diff of a Secret is not shown\n"
	if subject.Kind != "Secret" {
		if diff, err = report.Diff("stored", fix.From, "fixed", fix.To); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(f.Out, "%s: by %s\n%s\n", subject, strings.Join(fix.Mutations, ", "), diff)
	return err
}
