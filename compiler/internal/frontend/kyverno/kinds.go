package kyverno

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/spec"
)

// classicPolicy is a ClusterPolicy or a Policy.
type classicPolicy struct {
	Rules          []rule       `spec:"rules,required"`
	Action         spec.Text    `spec:"validationFailureAction" enum:"Audit,Enforce"`
	ActionOverride []spec.Value `spec:"validationFailureActionOverrides,literal"`
	ApplyRules     spec.Text    `spec:"applyRules" enum:"All,One"`
	FailurePolicy  spec.Text    `spec:"failurePolicy" enum:"Fail,Ignore"`
	Admission      *bool        `spec:"admission"`
	EmitWarning    *bool        `spec:"emitWarning"`
	Webhook        struct {
		FailurePolicy   spec.Text       `spec:"failurePolicy" enum:"Fail,Ignore"`
		MatchConditions []spec.Variable `spec:"matchConditions"`
		TimeoutSeconds  int             `spec:"timeoutSeconds"`
	} `spec:"webhookConfiguration"`

	// The rest tunes Kyverno's own controllers.
	Background       any `spec:"background"`
	SchemaValidation any `spec:"schemaValidation"`
	Timeout          any `spec:"webhookTimeoutSeconds"`
	ServerSideApply  any `spec:"useServerSideApply"`
	GenerateExisting any `spec:"generateExisting"`
	GenerateOnUpdate any `spec:"generateExistingOnPolicyUpdate"`
	MutateOnUpdate   any `spec:"mutateExistingOnPolicyUpdate"`
}

type rule struct {
	Name             spec.Text       `spec:"name,required"`
	Match            selection       `spec:"match,required"`
	Exclude          selection       `spec:"exclude"`
	Context          []contextEntry  `spec:"context"`
	Preconditions    *spec.Value     `spec:"preconditions,literal"`
	CELPreconditions []spec.Variable `spec:"celPreconditions"`
	Validate         *validation     `spec:"validate"`
	Mutate           *mutation       `spec:"mutate"`
	Generate         *spec.Value     `spec:"generate,literal"`
	VerifyImages     *spec.Value     `spec:"verifyImages,literal"`

	ImageExtractors        any `spec:"imageExtractors"`
	SkipBackgroundRequests any `spec:"skipBackgroundRequests"`
	ReportProperties       any `spec:"reportProperties"`
}

// selection is a match or an exclude.
type selection struct {
	Pos diag.Pos
	Any []filter `spec:"any"`
	All []filter `spec:"all"`

	Resources    resources   `spec:"resources"`
	Subjects     []subject   `spec:"subjects"`
	Roles        []spec.Text `spec:"roles"`
	ClusterRoles []spec.Text `spec:"clusterRoles"`
}

type filter struct {
	Resources    resources   `spec:"resources"`
	Subjects     []subject   `spec:"subjects"`
	Roles        []spec.Text `spec:"roles"`
	ClusterRoles []spec.Text `spec:"clusterRoles"`
}

type resources struct {
	Pos               diag.Pos
	Kinds             []spec.Text           `spec:"kinds"`
	Name              string                `spec:"name"`
	Names             []string              `spec:"names"`
	Namespaces        []string              `spec:"namespaces"`
	Annotations       map[string]string     `spec:"annotations"`
	Selector          *metav1.LabelSelector `spec:"selector"`
	NamespaceSelector *metav1.LabelSelector `spec:"namespaceSelector"`
	Operations        []spec.Text           `spec:"operations" enum:"CREATE,UPDATE,DELETE,CONNECT"`
}

type subject struct {
	Kind      string `spec:"kind,required"`
	Name      string `spec:"name,required"`
	Namespace string `spec:"namespace"`
	APIGroup  string `spec:"apiGroup"`
}

type contextEntry struct {
	Name     spec.Text `spec:"name,required"`
	Variable *struct {
		Value    *spec.Value `spec:"value,literal"`
		JMESPath spec.Text   `spec:"jmesPath"`
		Default  *spec.Value `spec:"default,literal"`
	} `spec:"variable"`
	ConfigMap       any `spec:"configMap"`
	APICall         any `spec:"apiCall"`
	ImageRegistry   any `spec:"imageRegistry"`
	GlobalReference any `spec:"globalReference"`
}

// Judgement is what a validation, and each of its loops, may hold.
type Judgement struct {
	Pattern    *spec.Value  `spec:"pattern,literal"`
	AnyPattern []spec.Value `spec:"anyPattern,literal"`
	Deny       *struct {
		Conditions *spec.Value `spec:"conditions,literal"`
	} `spec:"deny"`
	ForEach []loop `spec:"foreach"`
}

type validation struct {
	Pos diag.Pos
	Judgement
	Message        spec.Text    `spec:"message"`
	Action         spec.Text    `spec:"failureAction" enum:"Audit,Enforce"`
	ActionOverride []spec.Value `spec:"failureActionOverrides,literal"`
	AllowExisting  *bool        `spec:"allowExistingViolations"`
	CEL            *struct {
		Expressions      []admissionpolicy.Validation `spec:"expressions"`
		Variables        []spec.Variable              `spec:"variables"`
		ParamKind        *admissionpolicy.ParamKind   `spec:"paramKind"`
		ParamRef         *admissionpolicy.ParamRef    `spec:"paramRef"`
		AuditAnnotations []spec.Value                 `spec:"auditAnnotations,literal"`
		Generate         any                          `spec:"generate"`
	} `spec:"cel"`
	PodSecurity *spec.Value `spec:"podSecurity,literal"`
	Manifests   *spec.Value `spec:"manifests,literal"`
	Assert      *spec.Value `spec:"assert,literal"`
}

type loop struct {
	Judgement
	List          spec.Text      `spec:"list,required"`
	ElementScope  *bool          `spec:"elementScope"`
	Context       []contextEntry `spec:"context"`
	Preconditions *spec.Value    `spec:"preconditions,literal"`
}

// mutation is a rule's mutate, or one of its loops.
type mutation struct {
	Pos            diag.Pos
	StrategicMerge *spec.Value `spec:"patchStrategicMerge,literal"`
	JSONPatch      spec.Text   `spec:"patchesJson6902"`
	ForEach        []mutation  `spec:"foreach"`
	Targets        *spec.Value `spec:"targets,literal"`
	MutateOnUpdate any         `spec:"mutateExistingOnPolicyUpdate"`

	List          spec.Text      `spec:"list"`
	Order         spec.Text      `spec:"order"`
	Context       []contextEntry `spec:"context"`
	Preconditions *spec.Value    `spec:"preconditions,literal"`
}
