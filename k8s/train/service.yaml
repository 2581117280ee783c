# Gives each pod of the Job a name in DNS, so that all can find pod 0.
apiVersion: v1
kind: Service
metadata:
  name: patchtrail-train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: patchtrail-train
  ports:
    - name: rendezvous
      port: 29500
