package harness

import (
	"os"
	"time"
)

// Outage ends the API server and etcd, and starts them again after a while. Use it on a Cluster of the test's own.
// restore is another outage, which takes etcd back to where this one began, with no bump of its revision.
func (c *Cluster) Outage(t TB, down time.Duration) (restore func()) {
	t.Helper()
	data := c.plane.Etcd.DataDir
	c.whileDown(t, func() {
		must(t, os.CopyFS(data+".snapshot", os.DirFS(data)))
		time.Sleep(down)
	})
	return func() {
		c.whileDown(t, func() {
			must(t, os.RemoveAll(data))
			must(t, os.Rename(data+".snapshot", data))
		})
	}
}

func (c *Cluster) whileDown(t TB, do func()) {
	t.Helper()
	server, etcd := c.plane.APIServer, c.plane.Etcd
	_ = server.Stop() // It waits for open watches until its timeout, and is then killed.
	must(t, etcd.Stop())
	do()
	must(t, etcd.Start())
	must(t, server.Start())
}
