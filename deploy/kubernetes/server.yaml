apiVersion: v1
kind: Service
metadata:
  name: nestling
  labels: {app.kubernetes.io/name: nestling}
spec:
  selector: {app.kubernetes.io/name: nestling}
  ports:
    - {name: grpc, port: 7433}
    - {name: https, port: 7434}
---
# One replica, since a data folder has one service. A StatefulSet never overlaps two.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nestling
spec:
  serviceName: nestling
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nestling}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nestling}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: workers-token
          image: nestling
          args: [token, sync, workers, --role, worker, --file, /secrets/workers]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tokens, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
        - name: prometheus-token
          image: nestling
          args: [token, sync, prometheus, --role, metrics, --file, /secrets/prometheus]
          securityContext: *restricted
          volumeMounts: *mounts
      containers:
        - name: server
          image: nestling
          args: [serve]
          env:
            - {name: NESTLING_SERVE_LISTEN, value: ":7433"}
            - {name: NESTLING_SERVE_HTTP, value: ":7434"}
            - {name: NESTLING_SERVE_TOKEN_FILE, value: /secrets/admin}
            - {name: NESTLING_SERVE_TLS_CERT, value: /tls/tls.crt}
            - {name: NESTLING_SERVE_TLS_KEY, value: /tls/tls.key}
            - {name: NESTLING_SERVE_LOG_FORMAT, value: json}
            - {name: NESTLING_SERVE_DRAIN, value: 30s}
          ports:
            - {name: grpc, containerPort: 7433}
            - {name: https, containerPort: 7434}
          # It answers only once it has read the stores of its unfinished runs.
          startupProbe:
            httpGet: &health {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe: {httpGet: *health, timeoutSeconds: 10, failureThreshold: 6}
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext: *restricted
          volumeMounts: *mounts
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tokens, secret: {secretName: nestling-tokens}}
        - {name: tls, secret: {secretName: nestling-tls}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
