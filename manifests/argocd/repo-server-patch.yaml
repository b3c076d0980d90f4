apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
      - name: admitc
        image: registry.example/admitc:1 # `make image` builds it
        command: [/var/run/argocd/argocd-cmp-server]
        securityContext:
          runAsNonRoot: true
          runAsUser: 999
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        - {name: admitc-plugin, mountPath: /home/argocd/cmp-server/config/plugin.yaml, subPath: plugin.yaml}
        # Not the repo-server's own /tmp, which holds every repository.
        - {name: admitc-tmp, mountPath: /tmp}
      volumes:
      - name: admitc-plugin
        configMap: {name: admitc-plugin}
      - name: admitc-tmp
        emptyDir: {}
