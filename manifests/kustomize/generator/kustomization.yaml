# kustomize build --enable-alpha-plugins --enable-exec
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generators: [compile.yaml]
configurations: [kustomizeconfig.yaml]
