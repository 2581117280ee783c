# Videos and corpus on a ReadWriteMany claim named patchtrail-data, which you provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: { kind: RayJob }
    patch: |-
      - op: add
        path: /spec/rayClusterSpec/headGroupSpec/template/spec/volumes
        value: &volumes [{ name: data, persistentVolumeClaim: { claimName: patchtrail-data } }]
      - op: add
        path: /spec/rayClusterSpec/headGroupSpec/template/spec/containers/0/volumeMounts
        value: &mounts [{ name: data, mountPath: /data }]
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/volumes
        value: *volumes
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/volumeMounts
        value: *mounts
