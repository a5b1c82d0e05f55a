# kubectl create secret generic hermes --from-env-file=.env
# kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - home.yaml
  - service.yaml
  - nodes.yaml
  - disruption-budget.yaml
images:
  # Build deploy/Dockerfile, push the image to your registry, and name it here.
  - name: hermes
    newName: registry.example/hermes
    newTag: "1"
