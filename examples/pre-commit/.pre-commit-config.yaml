repos:
  - repo: https://github.com/YOUR-ORG/hopcheck
    rev: main # pre-commit autoupdate replaces this with a fixed revision
    hooks:
      - id: hopcheck
