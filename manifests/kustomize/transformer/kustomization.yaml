# kustomize build --enable-alpha-plugins --enable-exec
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml]
transformers: [admit.yaml]
