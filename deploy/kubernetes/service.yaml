# Gives each node an address such as hermes-0.hermes, at which its metrics can be read.
apiVersion: v1
kind: Service
metadata:
  name: hermes
  labels:
    app.kubernetes.io/name: hermes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hermes
  ports:
    - name: monitor
      port: 9620
      targetPort: monitor
