// Package deploy tests the files in deploy/. It needs no control plane.
package deploy
