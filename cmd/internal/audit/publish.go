package audit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// ownerLabel names the scheduled audit that keeps a report. It touches no other.
const ownerLabel = "admitc.dev/audit"

var (
	namespacedReports = reportVersion.WithResource("policyreports")
	clusterReports    = reportVersion.WithResource("clusterpolicyreports")
)

// Publisher keeps a cluster's PolicyReports equal to what an audit of it finds.
type Publisher struct {
	Cluster  *Cluster
	Admitter *admit.Admitter
	// Name leads the name of each report, and is the value of its ownerLabel.
	Name    string
	Out     io.Writer
	OnFault func(Fault)

	// stale are the stored reports that the run has not come to yet.
	stale                              map[types.NamespacedName]storedReport
	written, unchanged, pruned, faults int
}

type storedReport struct {
	about  schema.GroupKind
	digest [sha256.Size]byte
}

// Run returns how many objects or reports could not be read or written.
func (p *Publisher) Run(ctx context.Context) (faults int, err error) {
	if err := p.readStored(ctx); err != nil {
		return 0, err
	}
	// Reports on reports would grow with each run, and Events are gone within the hour.
	p.Cluster.resources = slices.DeleteFunc(p.Cluster.resources, func(r resource) bool {
		isNamed := func(kind ir.Kind) bool { return kind.Kind == r.kind && kind.Covers(r.Group, r.kind) }
		return r.Group == reportVersion.Group || r.kind == "Event" && !slices.ContainsFunc(p.Admitter.WrittenKinds(), isNamed)
	})
	summary, err := Run(ctx, p.Admitter, p.Cluster.Items(ctx), findingFunc(func(f *Finding) { p.publish(ctx, f) }), p.OnFault)
	if err != nil {
		return 0, err
	}
	for name, stored := range p.stale {
		// A kind that could not be listed keeps its reports.
		if (summary.Errors == 0 || p.Cluster.listed[stored.about]) &&
			p.succeeded("delete", name, p.reports(name.Namespace).Delete(ctx, name.Name, metav1.DeleteOptions{})) {
			p.pruned++
		}
	}
	summary.Errors += p.faults
	if err := summary.write(p.Out); err != nil {
		return 0, err
	}
	_, err = fmt.Fprintf(p.Out, "%s written, %d unchanged, %d pruned.\n", report.Count(p.written, "report"), p.unchanged, p.pruned)
	return summary.Errors, err
}

func (p *Publisher) reports(namespace string) dynamic.ResourceInterface {
	if namespace == "" {
		return p.Cluster.client.Resource(clusterReports)
	}
	return p.Cluster.client.Resource(namespacedReports).Namespace(namespace)
}

func (p *Publisher) readStored(ctx context.Context) error {
	p.stale = map[types.NamespacedName]storedReport{}
	for _, reports := range []schema.GroupVersionResource{namespacedReports, clusterReports} {
		for object, err := range list(ctx, p.Cluster.client.Resource(reports), metav1.ListOptions{LabelSelector: ownerLabel + "=" + p.Name}) {
			var stored policyReport
			if err == nil {
				err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored)
			}
			if apierrors.IsNotFound(err) {
				return fmt.Errorf("the cluster does not serve %s in %s: install the PolicyReport CRDs", reports.Resource, reportVersion)
			} else if err != nil {
				return fmt.Errorf("cannot list %s: %w", reports.GroupResource(), err)
			}
			about := schema.FromAPIVersionAndKind(stored.Scope.APIVersion, stored.Scope.Kind).GroupKind()
			p.stale[stored.name()] = storedReport{about, stored.digest()}
		}
	}
	return nil
}

func (p *Publisher) publish(ctx context.Context, f *Finding) {
	wanted := newPolicyReport(p.Name, f)
	if wanted == nil {
		return
	}
	wanted.Metadata.Labels[ownerLabel] = p.Name
	for i, result := range wanted.Results {
		if result.Severity == "info" { // which the earliest CRDs of this version refuse
			wanted.Results[i].Severity = ""
		}
	}
	name := wanted.name()
	stored := p.stale[name]
	if delete(p.stale, name); stored.digest == wanted.digest() {
		p.unchanged++
		return
	}
	body, err := json.Marshal(wanted)
	if err == nil {
		_, err = p.reports(name.Namespace).Patch(ctx, name.Name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "admitc", Force: new(true)})
	}
	p.written += oneIf(p.succeeded("write", name, err))
}

// succeeded reports an error, unless it says that the report or its namespace is going or gone.
func (p *Publisher) succeeded(verb string, name types.NamespacedName, err error) bool {
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		p.faults++
		p.OnFault(Fault{Message: fmt.Sprintf("cannot %s the report %s: %v", verb, name, err)})
	}
	return err == nil
}

func (r *policyReport) name() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Metadata.Namespace, Name: r.Metadata.Name}
}

func (r *policyReport) digest() [sha256.Size]byte {
	content, _ := json.Marshal(policyReport{Scope: r.Scope, Results: r.Results, Summary: r.Summary}) // strings and numbers always encode
	return sha256.Sum256(content)
}

// findingFunc is a Writer that is told only of findings.
type findingFunc func(*Finding)

func (do findingFunc) Finding(f *Finding) error { do(f); return nil }
func (findingFunc) Fault(Fault) error           { return nil }
func (findingFunc) Close(*Summary) error        { return nil }
