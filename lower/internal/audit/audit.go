// Package audit lowers an Environment's audit to a CronJob that keeps PolicyReports
// up to date, with the compiled rules and the rights that they need.
package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/lower/internal/workload"
)

const (
	baseName    = "admitc-audit"
	rulesFolder = "/etc/admitc/audit"
	// A run that hangs would keep all later ones from starting. One that is cut short
	// loses little, since the next writes only the reports that still differ.
	deadlineSeconds = 3600
)

// Job is the scheduled audit. A nil one has no objects.
type Job struct {
	*spec.Audit
	program *compiler.Program
	meta    metav1.ObjectMeta
	rights  workload.Rights
}

// New returns nil if the Environment has no audit, or a faulty one. It adds the audit's objects to own.
func New(program *compiler.Program, own *workload.Own) (*Job, diag.List) {
	settings := program.Settings()
	j := &Job{Audit: settings.Environment.Audit, program: program}
	if j.Audit == nil {
		return nil, nil
	}
	found := j.check()
	admitter, err := admit.New(program.IR(), program.Catalog())
	if err != nil {
		found.Errorf(diag.Unsupported, j.Pos, "the audit could not load the rules: %v", err)
	}
	if found.HasErrors() {
		return nil, found
	}
	j.meta = metav1.ObjectMeta{Name: settings.Named(baseName), Namespace: settings.WebhookNamespace}
	kinds := admitter.WrittenKinds()
	j.rights = rightsOf(program.IR(), kinds, admitter.ReadsNamespaces())
	if slices.ContainsFunc(kinds, func(kind ir.Kind) bool { return kind.Covers("", "Secret") }) {
		found.Warnf(diag.Disclosure, j.Pos, "a rule matches Secrets, by name or with *, so the scheduled audit gets the right to list all Secrets").
			Fix = "name other kinds in that rule, or add the annotation admitc.dev/accept: disclosure to this Environment once that is reviewed"
	}

	// The rules hold what admits these objects, which does not depend on the rules' digest.
	objects, _ := j.objects(nil) // an empty file fits
	if err := own.Add(append(workload.Namespace(settings), objects...)); err != nil {
		found.Errorf(diag.Unsupported, j.Pos, "%v", err)
	}
	own.AddReporter(j.meta)
	return j, found
}

func (j *Job) check() diag.List {
	found := j.Check()
	schedule := j.Schedule.Value
	if strings.Contains(schedule, "TZ") {
		found.Errorf(diag.Spec, j.Schedule.Pos, "audit.schedule cannot have a time zone").Fix = "patch the CronJob's spec.timeZone with kustomize"
	} else if _, err := cron.ParseStandard(schedule); err != nil {
		found.Errorf(diag.Spec, j.Schedule.Pos, `audit.schedule must be that of a CronJob, such as "0 3 * * *" or "@daily": %v`, err)
	}
	return found
}

// rightsOf returns what one run needs, and no more.
func rightsOf(program *ir.Program, kinds []ir.Kind, readsNamespaces bool) workload.Rights {
	rights, byGroup := workload.Rights{}, map[string][]string{}
	for _, kind := range kinds {
		resource := ir.Any
		if kind.Kind != ir.Any { // A wrong guess fails the run, and names the resource. The whole group would be too much in silence.
			resource = cmp.Or(kind.Resource, kube.GuessResource(kind.Kind))
		}
		byGroup[kind.Group] = append(byGroup[kind.Group], resource)
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		rights.Add(group, slices.Compact(slices.Sorted(slices.Values(byGroup[group]))), "list")
	}
	if readsNamespaces {
		rights.Add("", []string{"namespaces"}, "get")
	}
	rights.AddInventory(program, "list")
	for _, reports := range workload.Reports {
		verbs := []string{"list", "delete"} // earlier rules may have left some
		if slices.ContainsFunc(kinds, func(kind ir.Kind) bool { return kind.Scope == "" || kind.Scope == reports.Scope }) {
			verbs = append(verbs, "create", "patch")
		}
		rights.Add(reports.Group, []string{reports.Resource}, verbs...)
	}
	return rights
}

// Lower returns the objects, but for their Namespace, given the program as the cluster runs it.
func (j *Job) Lower(effective *ir.Program) (objects []runtime.Object, found diag.List) {
	if j == nil {
		return nil, nil
	}
	var rules []byte
	admitter, err := admit.New(effective, j.program.Catalog())
	if err == nil {
		rules, err = admitter.Encode()
	}
	if err == nil {
		objects, err = j.objects(rules)
	}
	if err != nil {
		found.Errorf(diag.Unsupported, j.Pos, "the audit's file of rules %v", err).Fix = "shorten the largest values or params, or run admitc audit --cluster from CI"
	}
	return objects, found
}

func (j *Job) objects(rules []byte) ([]runtime.Object, error) {
	file, err := workload.NewFile(j.meta, "rules.json", rules, fmt.Sprintf("sha256:%x", sha256.Sum256(rules)))
	container := workload.Container("audit", j.Image.Value, "", j.Memory.Value)
	container.Args = []string{"report", "--rules=" + rulesFolder + "/" + file.Key, "--name=" + j.meta.Name}
	container.VolumeMounts = []corev1.VolumeMount{{Name: "rules", MountPath: rulesFolder, ReadOnly: true}}
	pod := workload.Pod(j.program.Settings(), j.meta.Name, true, container, file.Volume("rules"))
	pod.RestartPolicy = corev1.RestartPolicyNever
	return append(j.rights.Identity(j.meta), file.ConfigMap, &batchv1.CronJob{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"}, ObjectMeta: j.meta,
		Spec: batchv1.CronJobSpec{
			Schedule: j.Schedule.Value,
			// Of two runs at once, each could prune what the other has written.
			ConcurrencyPolicy: batchv1.ForbidConcurrent,
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{
				BackoffLimit: new(int32(1)), ActiveDeadlineSeconds: new(int64(deadlineSeconds)),
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.kubernetes.io/name": j.meta.Name}},
					Spec:       pod,
				},
			}},
		},
	}), err
}
