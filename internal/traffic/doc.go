// Package traffic holds the types that routers and the engine share, and the arithmetic of weights.
//
// An [Intent] says where a Rollout wants its traffic. A [Router] turns that into a [Desired] for each of its
// objects, which package plan merges with the live object. A router may also implement optional interfaces, such
// as [Checker] and [Verifier].
package traffic
