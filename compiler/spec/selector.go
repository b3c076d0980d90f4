package spec

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
)

// labelSelector is metav1.LabelSelector with positions.
type labelSelector struct {
	MatchLabels      map[string]Text    `spec:"matchLabels"`
	MatchExpressions []labelRequirement `spec:"matchExpressions"`
}

type labelRequirement struct {
	Key      Text   `spec:"key,required"`
	Operator Text   `spec:"operator,required" enum:"In,NotIn,Exists,DoesNotExist"`
	Values   []Text `spec:"values"`
}

// selector reads a label selector that the API server would accept.
func (d *decoder) selector(node *yaml.Node, f field) metav1.LabelSelector {
	var written labelSelector
	d.into(&written, node, f.key)

	var selector metav1.LabelSelector
	if len(written.MatchLabels) > 0 {
		selector.MatchLabels = map[string]string{}
	}
	for key, value := range written.MatchLabels {
		selector.MatchLabels[d.labelKey(Text{Value: key, Pos: value.Pos})] = d.labelValue(value)
	}
	for _, requirement := range written.MatchExpressions {
		selector.MatchExpressions = append(selector.MatchExpressions, d.requirement(requirement))
	}
	return selector
}

func (d *decoder) requirement(written labelRequirement) metav1.LabelSelectorRequirement {
	requirement := metav1.LabelSelectorRequirement{Operator: metav1.LabelSelectorOperator(written.Operator.Value)}
	if written.Key.Value != "" {
		requirement.Key = d.labelKey(written.Key)
	}
	for _, value := range written.Values {
		requirement.Values = append(requirement.Values, d.labelValue(value))
	}
	switch requirement.Operator {
	case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
		if len(written.Values) == 0 {
			d.problems.Errorf(diag.Spec, written.Operator.Pos, "the operator %s needs values", requirement.Operator)
		}
	case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
		if len(written.Values) > 0 {
			d.problems.Errorf(diag.Spec, written.Operator.Pos, "the operator %s takes no values", requirement.Operator)
		}
	}
	return requirement
}

func (d *decoder) labelKey(key Text) string {
	if faults := validation.IsQualifiedName(key.Value); len(faults) > 0 {
		d.problems.Errorf(diag.Spec, key.Pos, "%q is no label key: %s", key.Value, faults[0])
	}
	return key.Value
}

func (d *decoder) labelValue(value Text) string {
	if faults := validation.IsValidLabelValue(value.Value); len(faults) > 0 {
		d.problems.Errorf(diag.Spec, value.Pos, "%q is no label value: %s", value.Value, faults[0])
	}
	return value.Value
}
