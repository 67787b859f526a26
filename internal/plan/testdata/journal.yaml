rule: confirmRecords
cluster:
  release flux/web: {installedIn: shop, Deployment shop/web: {}}
  HelmRelease flux/web: {spec: {releaseName: web, targetNamespace: shop}}
cases:
  - name: records that only a HelmRelease tells from a copy are marked before it goes
    with: {release old/web: {installedIn: shop}}
    run: flux/web Strays=delete
    order: [detach HelmRelease flux/web < Deployment shop/web]
    now: []
  - name: without a rival they need no mark
    run: flux/web Strays=delete
    now: [detach HelmRelease flux/web]
---
rule: rememberStrays
cluster:
  release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}}
  Widget lab/blue: {finalizers: [example.test/cleanup]}
  ConfigMap lab/made: {owners: [Widget lab/blue]}
cases:
  - name: a stray that owns something is written down before it is deleted
    run: ops/operator Strays=delete
    now: []
    order: [Widget lab/blue < Deployment ops/operator, ConfigMap lab/made < Secret ops/sh.helm.release.v1.operator.v1]
  - name: with the whole cluster it is not
    run: all Data=delete
    now: [delete Widget lab/blue]
