# The home that all nodes share. Its storage must pass file locks between machines, and let user 10001 write.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hermes-home
  labels:
    app.kubernetes.io/name: hermes
spec:
  accessModes: [ReadWriteMany]
  # Most clusters' default class cannot be shared. Name one that can:
  # storageClassName: nfs
  resources:
    requests:
      storage: 10Gi
