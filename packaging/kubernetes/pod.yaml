# `server` gets as many CPUs of its own as its limit, and `sidecar` is kept off them.
apiVersion: v1
kind: Pod
metadata:
  name: cache
  namespace: prod
  annotations:
    cpuyard.queue.server: services
    cpuyard.mode.server: exclusive
spec:
  nodeSelector:
    cpuyard: "true"
  containers:
    - name: server
      image: memcached:1.6
      resources:
        limits:
          cpu: "4"
    - name: sidecar
      image: prom/memcached-exporter:v0.15.0
