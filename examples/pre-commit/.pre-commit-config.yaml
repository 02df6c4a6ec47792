repos:
  - repo: https://github.com/YOUR-ORG/hopcheck
    rev: v0.3.0
    hooks:
      - id: hopcheck
