# The nodes. Each has its pod's name, which a StatefulSet keeps across restarts: hermes-0, hermes-1.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hermes
  labels:
    app.kubernetes.io/name: hermes
spec:
  replicas: 2
  serviceName: hermes
  # No node waits for another to start. An update still replaces one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: hermes
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hermes
    spec:
      # A Service whose name starts with hermes would add HERMES_* variables, which are read as settings.
      enableServiceLinks: false
      # The agent's commands could read the token.
      automountServiceAccountToken: false
      # Running turns get 20 s to finish, and their answers 5 s to leave.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open every file of the home to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          # It is not required, so that both nodes run on a cluster of one machine too.
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: hermes
      containers:
        - name: hermes
          image: hermes
          # Started in the user's folder, hermes runs commands in the home's workspace, which all nodes share.
          workingDir: /home/hermes
          # The Secret may also hold the default profile's keys and tokens.
          envFrom:
            - secretRef:
                name: hermes
          env:
            # It is named, so that no pod starts without it and opens a SQLite file on the shared volume.
            - name: HERMES_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: hermes
                  key: HERMES_DATABASE_URL
            # The volume's top folder is root's, so the home is a folder in it that hermes makes and keeps private.
            - name: HERMES_HOME
              value: /data/home
            - name: HERMES_MONITOR_HOST
              value: 0.0.0.0
            - name: HERMES_MONITOR_PORT
              value: "9620"
          ports:
            - name: monitor
              containerPort: 9620
          # Ten minutes, for an upgrade of the database, or for `hermes setup` in a pod that has no model yet.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          # It passes while the database is away. A node whose leases expire closes the port for a moment, to restart.
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # It passes once the node has joined the others, whether or not it holds a bot.
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
          # There is no limit, since the agent's commands would count towards it.
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: user, mountPath: /home/hermes}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: home
          persistentVolumeClaim:
            claimName: hermes-home
        - name: user
          emptyDir: {}
        - name: tmp
          emptyDir: {}
