// Package record reads and writes the last-applied state of a routed object, which is the base of the three-way merge.
//
// The record is JSON in the annotation rollouts.argoproj.io/lanekeeper, and is written in the same request as
// the change that it describes. It stores how to revert each change, so an object can be cleaned up with no
// Rollout and no config at hand.
//
// # Format
//
// There is one [Entry] for each Rollout on the object. The types [Record], [Owner], [Entry], [Sum], [Affinity] and
// [IdleBackend] describe every key. This is the record of a VirtualService with the header route beta. Its route main
// has another destination with weight 20, which leaves the Rollout 80 to divide:
//
//	{"version": 1, "object": "shop/web", "rollouts": [{
//	  "namespace": "shop", "name": "web", "uid": "0b5c7e1e", "cluster": "9f86d08188",
//	  "written": "2026-01-02T03:04:05Z",
//	  "fields": {"spec": {"http": {"main": {"route": {
//	    "web-stable": {"weight": [80]}, "web-canary": {"weight": true}}}}}},
//	  "routes": {"spec": {"http": {"beta@a4d4b67465": true}}},
//	  "steps": ["beta"],
//	  "claims": ["web-canary", "web-stable"],
//	  "sums": {"http route main": {"ours": 80, "others": 20}}
//	}]}
//
// The trees "fields" and "routes" follow the object's own keys, and say what to revert: true removes the value, [v]
// puts v back, and an object goes deeper. Where the object has a list, the tree's keys are the identities of its
// items, which each router's [merge.Shape] works out. A repeated identity gets #2, #3 and so on.
//
//	VirtualService routes     the name, or without one @ and a digest of the match
//	  managed routes          the name, @ and a digest of the match
//	  destinations            the host, and /subset if there is one
//	DestinationRule subsets   the name
//	Gateway API rules         the name, or without one @ and a digest of the matches and mirrors
//	  managed rules           @ and a digest of the matches, and of the mirrors or else the backends
//	  backendRefs             the name, .namespace if given, and /kind.group unless it is a Service
//	Ingress rules             the host, or without one "any host to" and the last path's Service
//	  paths                   the pathType, the path, "to" and the Service
//	  ownerReferences         kind/name
//	ALB target groups         the ARN or the name, or else service:port
//	IngressRoute routes       the match
//	Traefik's services        the name, .namespace if given, and /kind unless it is a Service
//
// # Compatibility
//
// Every release must open every record that an earlier release wrote, since clusters keep them through an upgrade.
// So the keys, their meanings, the identities, the names of claims and [resource.Digest] never change, and a new
// key must be optional. The files in testdata hold such records. Never edit or regenerate them: if a test on them
// fails, the code has to change.
//
// Version 1 is the only format. A record of a later version is left untouched, and routing goes on without it. With a
// missing or corrupt record, Lanekeeper adopts what the Rollout's config names and nothing more.
package record
