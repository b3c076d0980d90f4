apiVersion: v1
kind: Pod
metadata:
  name: shop
  namespace: prod
  labels: {app: shop, team: Blue, tier: web}
  annotations: {example.org/owner: " ada@example.org ", example.org/weight: "2.5"}
spec:
  hostNetwork: true
  priority: 7
  securityContext: {runAsUser: 1000, supplementalGroups: [5, 20, 5]}
  initContainers:
  - {name: setup, image: "busybox:latest", securityContext: {privileged: true}}
  containers:
  - name: web
    image: registry.example/shop/web:1.2
    args: [serve, --debug]
    ports: [{containerPort: 80, hostPort: 8080}, {containerPort: 443}]
    resources: {limits: {cpu: 1500m, memory: 1Gi}, requests: {cpu: "1.1", memory: 256Mi}}
    securityContext: {runAsUser: 0, capabilities: {add: [NET_ADMIN, kill], drop: [ALL]}}
    volumeMounts: [{name: logs, mountPath: /var/log/, readOnly: false}]
  - name: proxy
    image: mirror.example/proxy
    ports: [{containerPort: 80}]
    resources: {limits: {cpu: 2}}
  volumes:
  - {name: logs, hostPath: {path: /var/log/shop}}
  - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata: {name: tidy, labels: {app: tidy, owner: ada, team: red}}
spec:
  priority: 0
  containers:
  - name: app
    image: registry.example/tidy:2
    resources: {limits: {cpu: 100m, memory: 64Mi}, requests: {cpu: 100m, memory: 64Mi}}
    securityContext: {privileged: false, runAsUser: 1500}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: dev, labels: {app: api}}
spec:
  replicas: 3
  minReadySeconds: 10
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api, version: v1}}
    spec:
      containers: [{name: api, image: "api:latest"}]
