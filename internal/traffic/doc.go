// Package traffic holds the words that routers and the engine share: what a
// Rollout intends, what a router wants of an object, and how weight is divided.
package traffic
