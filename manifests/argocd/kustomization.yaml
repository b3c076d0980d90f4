# Adds the plugin to Argo CD. List this folder under `components` in the
# kustomization that installs Argo CD, and set the image there.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: admitc-plugin
  files: [plugin.yaml]
patches:
- path: repo-server-patch.yaml
