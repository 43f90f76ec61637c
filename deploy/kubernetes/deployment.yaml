apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetprof
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: fleetprof}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fleetprof}
    spec:
      # Kubernetes would add FLEETPROF_ variables for the services.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7470
        runAsGroup: 7470
        fsGroup: 7470
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: fleetprof}
      containers:
        - name: server
          image: fleetprof
          args: [serve]
          # FLEETPROF_STORE, FLEETPROF_BLOBS, PGPASSWORD and the AWS_ variables.
          envFrom:
            - secretRef: {name: fleetprof-store}
          env:
            - {name: FLEETPROF_DATA, value: /var/lib/fleetprof}
            - {name: FLEETPROF_GRPC, value: "0.0.0.0:7470"}
            - {name: FLEETPROF_HTTP, value: "0.0.0.0:7471"}
            - {name: FLEETPROF_TLS_CERT, value: /run/tls/tls.crt}
            - {name: FLEETPROF_TLS_KEY, value: /run/tls/tls.key}
          ports:
            - {name: grpc, containerPort: 7470}
            - {name: https, containerPort: 7471}
          # A start may wait for a migration.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          # This stays up while the store is down, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # Lets the services drop the pod before it stops listening.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /var/lib/fleetprof}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /run/tls, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: fleetprof-tls, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleetprof
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: fleetprof}
