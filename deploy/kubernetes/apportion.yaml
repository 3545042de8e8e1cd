# kubectl create secret tls apportion-tls --cert server.pem --key server.key
# kubectl create secret generic apportion-token --from-literal token="$(openssl rand -hex 32)"
# kubectl apply -f deploy/kubernetes/apportion.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: apportion
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: apportion}
  template:
    metadata:
      labels: {app.kubernetes.io/name: apportion}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # They would set APPORTION_PORT, which the server reads, to the service's address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: apportion
          image: apportion:0.1.0  # As you built and pushed it.
          env:
            - {name: APPORTION_METRICS_HOST, value: 0.0.0.0}
            - {name: APPORTION_TLS_CERT, value: /tls/tls.crt}
            - {name: APPORTION_TLS_KEY, value: /tls/tls.key}
            - name: APPORTION_TOKEN
              valueFrom:
                secretKeyRef: {name: apportion-token, key: token}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Workers follow the CPU limit, and admission follows the memory limit.
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {cpu: "4", memory: 4Gi}
          # The kubelet's gRPC probe has no TLS. The metrics port opens once the server is warm.
          startupProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: apportion-tls, defaultMode: 288}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
# Headless, so that a client sees every replica. A cluster address would pin it to one.
apiVersion: v1
kind: Service
metadata:
  name: apportion
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: apportion}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
    - {name: metrics, port: 9464}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: apportion
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: apportion}
