# One address, for people and for agents outside the cluster. Expose it as your
# cluster does others, passing TLS through.
apiVersion: v1
kind: Service
metadata:
  name: fleetprof
spec:
  selector: {app.kubernetes.io/name: fleetprof}
  ports:
    - {name: grpc, port: 7470, targetPort: grpc}
    - {name: https, port: 7471, targetPort: https}
---
# An address for each pod. Prometheus must scrape every server, those that are
# not ready too, and never through the service above.
apiVersion: v1
kind: Service
metadata:
  name: fleetprof-servers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: fleetprof}
  ports:
    - {name: https, port: 7471, targetPort: https}
