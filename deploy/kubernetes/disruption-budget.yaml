# Machines are drained so that one node stops at a time, and another is there to take its bots.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hermes
  labels:
    app.kubernetes.io/name: hermes
spec:
  maxUnavailable: 1
  # While the database is away no node is ready, which must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hermes
