apiVersion: apps/v1
kind: StatefulSet
metadata: { name: towerforge-trainer }
spec:
  serviceName: towerforge-trainer
  selector:
    matchLabels: { app.kubernetes.io/name: towerforge-trainer }
  template:
    metadata:
      labels: { app.kubernetes.io/name: towerforge-trainer }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add TOWERFORGE_* variables of its own, which read as settings.
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: trainer
          image: towerforge-trainer
          ports: [{ name: grpc, containerPort: 7711 }, { name: metrics, containerPort: 9100 }]
          envFrom: [{ configMapRef: { name: towerforge-settings } }, { secretRef: { name: towerforge } }]
          env:
            - { name: TOWERFORGE_TRAINER__THREADS, valueFrom: { resourceFieldRef: { resource: requests.cpu } } }
          resources: { requests: { cpu: "2", memory: 2Gi }, limits: { memory: 4Gi } }
          startupProbe: { httpGet: { path: /livez, port: metrics }, periodSeconds: 2, failureThreshold: 45 }
          livenessProbe: { httpGet: { path: /livez, port: metrics }, periodSeconds: 5, timeoutSeconds: 3 }
          readinessProbe: { httpGet: { path: /healthz, port: metrics }, periodSeconds: 2, timeoutSeconds: 2 }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: tmp, mountPath: /tmp }, { name: weights, mountPath: /weights }, { name: runs, mountPath: /runs }]
      volumes: [{ name: tmp, emptyDir: { sizeLimit: 512Mi } }, { name: weights, emptyDir: { sizeLimit: 512Mi } }]
  volumeClaimTemplates:
    - metadata: { name: runs }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: towerforge-trainer }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: towerforge-trainer }
  ports: [{ name: grpc, port: 7711 }]
