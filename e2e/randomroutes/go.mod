module github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/randomroutes

go 1.26.1
