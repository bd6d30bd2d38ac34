# A patch that fits the workers to a real likelihood. Keep the lines that you need,
# and name this file in kustomization.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nestling-worker
spec:
  template:
    spec:
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        supplementalGroups: [2000]
      containers:
        - name: worker
          args: [worker, --, python3, likelihood.py]
          workingDir: /work
          resources:
            requests: {cpu: "4", memory: 8Gi} # The likelihood gets a thread for each core.
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        - {name: work, persistentVolumeClaim: {claimName: my-model}}
