kind: B
