apiVersion: apps/v1
kind: Deployment
metadata:
  name: invoicer
  namespace: store
spec:
  selector:
    matchLabels:
      app: invoicer
  template:
    metadata:
      labels:
        app: invoicer
    spec:
      serviceAccountName: invoicer
      containers:
        - name: invoicer
          image: example.com/store/invoicer:1.4.0
          env:
            - name: BUCKET
              value: store-invoices
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: invoicer
  namespace: store
