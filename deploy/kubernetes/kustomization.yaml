# docs/operations.md makes the two secrets that these need: nestling-tokens and nestling-tls.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nestling
resources:
  - server.yaml
  - workers.yaml
  # - monitor.yaml   # With the Prometheus Operator.
# patches: [{path: likelihood.yaml}]   # Your likelihood's command, folder, user, memory and GPUs.
images:
  - {name: nestling, newName: registry.example.org/nestling, newTag: "1"}
  - {name: nestling-worker, newName: registry.example.org/my-model, newTag: "1"}
replicas:
  - {name: nestling-worker, count: 16}
