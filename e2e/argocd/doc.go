// Package argocd tests the ignore rules with the real Argo CD, on a cluster of its own. It runs on Linux.
package argocd
