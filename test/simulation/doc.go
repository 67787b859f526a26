// Package simulation runs the real engine on generated clusters, and has the oracle judge each run. The engine runs in
// one piece, with cold starts as in Lambda, or interrupted and started again.
//
// The oracle applies docs/order.md to what the generator knows to be true. It checks that:
//
//   - Nothing that had to stay is gone, and nothing went while something still needed it.
//   - Every change was in a plan, and the report is true.
//   - A success leaves nothing in scope, and a failure has a good reason.
//   - After a success, deleting the objects and Namespaces that remain finishes, and destroys no volume that the
//     report called kept.
//
// Where the rules leave a choice, the oracle reads them twice: once keeping all that it may, and once deleting all that
// it may. It accepts either fate only for an object on which the two differ. One test takes each rule out of the policy
// in turn, and fails unless the oracle finds fault with the result. Another replays some clusters on the real API
// server, without webhooks, nodes or faults, where they must end alike. A third shuffles each cluster's objects, which
// must not change what goes.
//
// The stand-in controllers are as awkward as the real ones. An Ingress group is rebuilt before a member goes, and its
// TargetGroupBindings have no owner. A drain obeys disruption budgets and waits for volumes until its deadline. A paused
// deployer carries on for a few seconds, and operators put load balancers back or delete claims.
//
// The simulation evaluates no CEL, and generates no Crossplane, kro or EKS Auto Mode objects. A seed fixes the cluster,
// but not the order of concurrent requests.
package simulation
