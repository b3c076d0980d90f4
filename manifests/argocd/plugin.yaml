# The sidecar reads this file. It is no Kubernetes object, and is not applied.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: admitc
spec:
  discover:
    find:
      command: [admitc, argocd, --discover]
  generate:
    command: [admitc, argocd]
  parameters:
    static:
    - name: environment
      title: Environment
      tooltip: The Environment to compile for. Needed if the specs have several.
      collectionType: string
    - name: paths
      title: Paths
      tooltip: Files and folders of specs, within the Application's path. The default is all of it.
      collectionType: array
