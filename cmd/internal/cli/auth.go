package cli

// A kubeconfig may name this provider, which client-go links only on request.
import _ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
