#!/usr/bin/env bash
# Installs the committed tree as a wheel, as an sdist and from git, and runs the main job outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone -q "$checkout" clone
python3 -m venv tools
tools/bin/pip install -q build
tools/bin/python -m build --outdir dist clone >build.log

for source in dist/*.whl dist/*.tar.gz "git+file://$checkout"; do
  rm -rf install work
  python3 -m venv --without-pip install
  tools/bin/pip --python install/bin/python install -q "$source"
  cp -r clone/examples work
  status=0
  install/bin/hopcheck check work/al2023-ebs-csi/plan.json work/karpenter-max-pods >report.txt || status=$?
  test "$status" = 1
  grep -q imds-workload-breaks report.txt
  grep -q karpenter-max-pods report.txt
  install/bin/hopcheck nodes clone/tests/cases/eks-module-21-defaults | grep -q module.eks
  install/bin/hopcheck fix --write work/al2023-ebs-csi 2>fix.log
  install/bin/hopcheck check work/al2023-ebs-csi
  megabytes=$(du -sm install | cut -f1)
  echo "${source##*/}: $megabytes MB"
  test "$megabytes" -lt 60
done
