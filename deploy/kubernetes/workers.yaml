apiVersion: apps/v1
kind: Deployment
metadata:
  name: nestling-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nestling-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nestling-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # The pod's own first process then reaps a likelihood's orphans.
      terminationGracePeriodSeconds: 75 # Longer than the drain.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      # Any image can be a worker, since this gives it nestling.
      initContainers:
        - name: nestling
          image: nestling
          command: [cp, /usr/local/bin/nestling, /opt/nestling/]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: nestling, mountPath: /opt/nestling}
      containers:
        - name: worker
          image: nestling-worker
          command: [/opt/nestling/nestling]
          args: [worker, --, ./run]
          env:
            - {name: NESTLING_WORKER_SERVER, value: "nestling:7433"}
            - {name: NESTLING_WORKER_POOL, value: default}
            - {name: NESTLING_WORKER_TOKEN_FILE, value: /secrets/workers}
            - {name: NESTLING_WORKER_TLS_CA, value: /tls/ca.crt}
            - {name: NESTLING_WORKER_WAIT, value: 1h}
            - {name: NESTLING_WORKER_DRAIN, value: 1m}
            - {name: NESTLING_WORKER_HEALTH, value: "127.0.0.1:7435"}
            - {name: HOME, value: /tmp}
            - {name: OMP_NUM_THREADS, valueFrom: &cores {resourceFieldRef: {resource: requests.cpu}}}
            - {name: OPENBLAS_NUM_THREADS, valueFrom: *cores}
            - {name: MKL_NUM_THREADS, valueFrom: *cores}
            - {name: JULIA_NUM_THREADS, valueFrom: *cores}
          readinessProbe:
            exec:
              command: [/opt/nestling/nestling, health, --server, "127.0.0.1:7435"]
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 512Mi}
          securityContext: *restricted
          volumeMounts:
            - {name: nestling, mountPath: /opt/nestling, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
            - {name: tokens, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
      # A worker runs other people's code, so it sees neither the key nor the other tokens.
      volumes:
        - {name: nestling, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - name: tokens
          secret:
            secretName: nestling-tokens
            items: [{key: workers, path: workers}]
        - name: tls
          secret:
            secretName: nestling-tls
            items: [{key: ca.crt, path: ca.crt}]
