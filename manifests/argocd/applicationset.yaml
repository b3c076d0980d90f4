# One Application for each cluster whose Secret has the label admitc.dev/environment.
# The label's value names the Environment.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: admission
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - clusters:
      selector:
        matchExpressions:
        - {key: admitc.dev/environment, operator: Exists}
  # Taking a label off must not take a cluster's policies away.
  syncPolicy:
    preserveResourcesOnDeletion: true
  template:
    metadata:
      name: "admission-{{ .nameNormalized }}"
    spec:
      project: default
      source:
        repoURL: https://git.example/platform/policies.git
        targetRevision: main
        path: policies
        plugin:
          name: admitc
          parameters:
          - name: environment
            string: '{{ index .metadata.labels "admitc.dev/environment" }}'
      destination:
        server: "{{ .server }}"
      syncPolicy:
        automated: {prune: true, selfHeal: true}
