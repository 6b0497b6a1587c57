# One run on the cluster of cluster.yaml. If the pod is lost, its replacement resumes.
apiVersion: batch/v1
kind: Job
metadata:
  name: morphoscale-run
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: { app.kubernetes.io/name: morphoscale-driver }
    spec:
      restartPolicy: Never
      containers:
        - name: driver
          image: morphoscale:cpu
          args:
            - morphoscale
            - run
            - /data/plate
            - --out=/data/out
            - --plate-map=/data/plate_map.csv
            - --scheduler=tcp://morphoscale-scheduler:8786
            - --set=cluster.device=gpu
          env:
            - { name: HF_HOME, value: /data/.huggingface }
          resources:
            requests: { cpu: "1", memory: 4Gi }
          volumeMounts:
            - { name: screens, mountPath: /data }
      volumes:
        - name: screens
          persistentVolumeClaim: { claimName: screens }
