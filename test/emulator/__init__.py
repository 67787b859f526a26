"""Runs moto as the rig's AWS, with what it lacks for a teardown added. See docs/rig.md.

On stock moto a destroy passes without sending a custom resource its Delete. The tests in test/rig/awsrig show
that the rig can fail. These modules reach into moto's internals, so its version is pinned exactly. They add:

- stacks, stack_api, templates: asynchronous create, update and delete in dependency order; DELETE_FAILED, which keeps
  whatever the failed resource needs; rollbacks; the cleanup phase; deletion policies.
- nested: nested stacks, with their root's id, their outputs, and a cleanup that waits for the root's.
- custom: Update and Delete events, scalars as strings, an https response URL, and the answer's limit of 4,096 bytes.
- resources: EKS clusters and access entries, and the deletes and attributes that moto lacks or gets wrong. A type that
  moto does not have holds its place in the order and does nothing.
- awseks: the cluster of CDK's awseks. Its charts, manifests and patches go to a stand-in in stackrig, which waits for
  a manifest's objects but not for an uninstall, and fails a patch whose object has gone.
- network: EC2's refusals to delete what is in use, and the network interfaces of other services. A deleted load
  balancer's interfaces go at once, so tests make ones that linger.
- workflows: executions, a stop that leaves its task running, Lambda's error codes, and tasks that run as the
  machine's role. JSONata and variables are missing. States.ALL catches States.Runtime, so tests search the history
  for it. A dangling Next is accepted, so the definition also goes through asl-validator.
- redrives: RedriveExecution and RedriveCount.
- access, policies, sessions, assume: each role's policies, enforced on real ARNs, tag conditions, ec2:Vpc and policy
  variables. NotAction is not supported, and the signatures of API calls are not checked.
- clusters, tokens: a DescribeCluster that gives a local API server, and reviews of EKS tokens. Only the cluster
  administrator's access policy is known.
- inventory: a list of all that the account holds.
- speed: caches for work that moto repeats.
"""
