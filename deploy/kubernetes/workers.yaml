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
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: nestling-worker
          args:
            - worker
            - --server=nestling:7433
            - --pool=default
            - --token-file=/secrets/workers
            - --tls-ca=/tls/ca.crt
            - --wait=1h
            - --
            - ./run
          resources:
            requests: {cpu: "1", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
      # A worker runs other people's code, so it sees neither the key nor the other tokens.
      volumes:
        - name: tokens
          secret:
            secretName: nestling-tokens
            items: [{key: workers, path: workers}]
        - name: tls
          secret:
            secretName: nestling-tls
            items: [{key: ca.crt, path: ca.crt}]
