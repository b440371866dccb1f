apiVersion: v1
kind: Service
metadata:
  name: samplerd
spec:
  selector:
    app.kubernetes.io/name: samplerd
    app.kubernetes.io/component: api
  ports:
    - { name: http, port: 80, targetPort: http }
