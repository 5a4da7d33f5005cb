package testserver

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// MasterName is what a Sentinel calls the server that it watches.
const MasterName = "limits"

// Sentinel is a primary, its replica, and one watcher that promotes the replica when the primary dies.
type Sentinel struct {
	Primary, Replica, Watcher *Server
}

// StartSentinel returns once a failover is possible.
func StartSentinel(t testing.TB, program string) *Sentinel {
	t.Helper()
	primary := Start(t, program, "repl-diskless-sync-delay 0")
	replica := Start(t, program, "replicaof "+host+" "+primary.port)
	Eventually(t, "the replica has its copy", func() bool {
		return strings.Contains(replica.Text("INFO", "replication"), "master_link_status:up")
	})
	// It can be another second until the primary streams new writes to it.
	primary.Do("SET", "streamed", "yes")
	Eventually(t, "the replica follows", func() bool { return replica.Text("GET", "streamed") == "yes" })
	primary.Do("DEL", "streamed")
	watcher := start(t, program, "+monitor", []string{
		fmt.Sprintf("sentinel monitor %s %s %s 1", MasterName, host, primary.port),
		"sentinel down-after-milliseconds " + MasterName + " 2000",
		"sentinel failover-timeout " + MasterName + " 4000",
	}, "--sentinel")
	Eventually(t, "Sentinel sees the replica", func() bool {
		return strings.Contains(watcher.Text("SENTINEL", "REPLICAS", MasterName), "master-link-status ok")
	})
	return &Sentinel{primary, replica, watcher}
}

// Cluster is three primaries that share the slots.
type Cluster struct {
	Nodes []*Server

	owners [slots]*Server
}

const slots = 16384

// StartCluster returns once every node serves.
func StartCluster(t testing.TB, program string) *Cluster {
	t.Helper()
	const size = 3
	c := &Cluster{}
	for i := range size {
		bus := freePort(t)
		node := Start(t, program, "cluster-enabled yes", "cluster-port "+bus, "cluster-announce-ip "+host)
		first, end := i*slots/size, (i+1)*slots/size
		node.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(first), strconv.Itoa(end-1))
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		for slot := first; slot < end; slot++ {
			c.owners[slot] = node
		}
		for _, other := range c.Nodes {
			other.Do("CLUSTER", "MEET", host, node.port, bus)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		Eventually(t, "the cluster forms", func() bool {
			return strings.Contains(node.Text("CLUSTER", "INFO"), "cluster_state:ok")
		})
	}
	return c
}

// Addrs lists the nodes' addresses.
func (c *Cluster) Addrs() (addrs []string) {
	for _, node := range c.Nodes {
		addrs = append(addrs, node.Addr)
	}
	return addrs
}

// Slot is the slot of the key called name.
func (c *Cluster) Slot(name string) int {
	slot, err := strconv.Atoi(c.Nodes[0].Text("CLUSTER", "KEYSLOT", name))
	c.Nodes[0].check(err)
	return slot
}

// Owner is the node that holds the key called name.
func (c *Cluster) Owner(name string) *Server { return c.owners[c.Slot(name)] }

// Move hands the slot of the key called name to another node. It calls midway when the keys have moved and the slot
// has not, which is when clients are redirected one command at a time.
func (c *Cluster) Move(name string, midway func()) {
	from, to := c.Owner(name), c.Nodes[0]
	if from == to {
		to = c.Nodes[1]
	}
	slot, id := strconv.Itoa(c.Slot(name)), to.Text("CLUSTER", "MYID")
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.Text("CLUSTER", "MYID"))
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", id)
	for _, key := range from.Do("CLUSTER", "GETKEYSINSLOT", slot, "1000000") {
		from.Do("MIGRATE", host, to.port, key, "0", strconv.FormatInt(patience.Milliseconds(), 10))
	}
	midway()
	to.Do("CLUSTER", "SETSLOT", slot, "NODE", id)
	for _, node := range c.Nodes {
		node.Do("CLUSTER", "SETSLOT", slot, "NODE", id)
	}
	c.owners[c.Slot(name)] = to
}
