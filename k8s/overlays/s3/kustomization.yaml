# Videos and corpus in a bucket. The AWS_ variables come from a Secret named patchtrail-s3, which you provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: { kind: RayJob }
    patch: |-
      - op: replace
        path: /spec/entrypoint
        value: patchtrail build s3://your-bucket/videos --out s3://your-bucket/corpus --address auto
      - op: add
        path: /spec/rayClusterSpec/headGroupSpec/template/spec/containers/0/envFrom
        value: &credentials [{ secretRef: { name: patchtrail-s3 } }]
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/envFrom
        value: *credentials
