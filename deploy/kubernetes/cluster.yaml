# A cluster for the Dask Kubernetes operator: CPU workers, and a group of GPU workers.
# Push the images from deploy/ to your registry and name them here. The claim "screens" must be
# ReadWriteMany; with input and output on S3, drop the volume and give the pods credentials.
#
# --memory-limit 0 leaves memory to each pod's own limit. Dask's default would be that limit
# divided by the node's cores. HF_HOME is where all pods find Cellpose's weights.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: morphoscale
spec:
  scheduler:
    spec:
      containers:
        - name: scheduler
          image: morphoscale:cpu
          args: [dask, scheduler, --no-dashboard]
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe:
            httpGet: { port: http-dashboard, path: /health }
          resources:
            requests: { cpu: "1", memory: 2Gi }
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: morphoscale
        dask.org/component: scheduler
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 32
    spec:
      containers:
        - name: worker
          image: morphoscale:cpu
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, "0"]
          env:
            - { name: HF_HOME, value: /data/.huggingface }
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: screens, mountPath: /data }
      volumes:
        - name: screens
          persistentVolumeClaim: { claimName: screens }
---
apiVersion: kubernetes.dask.org/v1
kind: DaskWorkerGroup
metadata:
  name: morphoscale-gpu
spec:
  cluster: morphoscale
  worker:
    replicas: 2
    spec:
      containers:
        - name: worker
          image: morphoscale:cuda
          args:
            [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, "0",
             --resources, GPU=1]
          env:
            - { name: HF_HOME, value: /data/.huggingface }
          resources:
            requests: { cpu: "2", memory: 16Gi }
            limits: { nvidia.com/gpu: "1", memory: 16Gi }
          volumeMounts:
            - { name: screens, mountPath: /data }
      volumes:
        - name: screens
          persistentVolumeClaim: { claimName: screens }
---
# Whoever reaches a scheduler or a worker can run code there, so only these pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: morphoscale
spec:
  podSelector:
    matchLabels: { dask.org/cluster-name: morphoscale }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { dask.org/cluster-name: morphoscale }
        - podSelector:
            matchLabels: { app.kubernetes.io/name: morphoscale-driver }
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: dask-operator }
