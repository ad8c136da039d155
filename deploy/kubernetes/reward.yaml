apiVersion: apps/v1
kind: StatefulSet
metadata: { name: towerforge-reward }
spec:
  replicas: 1
  serviceName: towerforge-reward
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: towerforge-reward }
  template:
    metadata:
      labels: { app.kubernetes.io/name: towerforge-reward }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add TOWERFORGE_* variables of its own, which read as settings.
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: reward
          image: towerforge-reward
          ports: [{ name: grpc, containerPort: 7710 }, { name: metrics, containerPort: 9100 }]
          envFrom: [{ configMapRef: { name: towerforge-settings } }, { secretRef: { name: towerforge } }]
          env:
            - { name: TOWERFORGE_SERVER__ADVERTISE, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: TOWERFORGE_REWARD__WORKERS, valueFrom: { resourceFieldRef: { resource: requests.cpu } } }
          resources: { requests: { cpu: "2", memory: 2Gi }, limits: { memory: 4Gi } }
          startupProbe: { httpGet: { path: /livez, port: metrics }, periodSeconds: 2, failureThreshold: 450 }
          livenessProbe: { httpGet: { path: /livez, port: metrics }, periodSeconds: 5, timeoutSeconds: 3 }
          readinessProbe: { httpGet: { path: /healthz, port: metrics }, periodSeconds: 2, timeoutSeconds: 2 }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: tmp, mountPath: /tmp }, { name: weights, mountPath: /weights }, { name: data, mountPath: /data }]
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 512Mi } }
        - { name: data, persistentVolumeClaim: { claimName: towerforge-data } }
  volumeClaimTemplates:
    - metadata: { name: weights }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
# Headless, so that a client sees every replica and spreads its calls over them.
apiVersion: v1
kind: Service
metadata: { name: towerforge-reward }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: towerforge-reward }
  ports: [{ name: grpc, port: 7710 }]
---
# Uploaded targets. Reward replicas on several nodes need ReadWriteMany here.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: towerforge-data }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 5Gi } } }
