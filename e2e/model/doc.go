// Package model tests the engine against a model of the design's rules.
//
// The engine runs in the test's process, against a real API server and under the controller's
// RBAC. The test plays the controller for two Rollouts that share objects on all three routers.
// It takes seeded actions, makes writes fail and watches end, and after each action reads the
// objects with none of the product's code. A second test stores the Rollouts' status and takes
// pods from stable, so that no call comes. A failure prints its seed and the last actions:
//
//	go test ./model -seed=7 -actions=500
package model
