# Untested on a Kubernetes cluster; docs/reference/cluster.md says what was checked, and
# which two secrets to make first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
images:
  # Where you pushed the image of deploy/container/Dockerfile.
  - name: fleetprof
    newName: fleetprof
    newTag: 0.2.0
