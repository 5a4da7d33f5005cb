package redislimit

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.com/pawl/remote"
	"github.com/redis/go-redis/v9"
)

// maxBatches is how many round trips one node may have at once. With more, each is too small to save anything.
const maxBatches = 3

// The script and its digest, boxed once.
var (
	scriptText any = remote.Script()
	scriptHash any = redis.NewScript(remote.Script()).Hash()
)

// scriptCall is one run of the script.
type scriptCall struct {
	name     string
	argument remote.Request
	deadline time.Time
	asking   bool // A cluster node redirected it with ASK.
	withText bool // The server lacks the script, so its text goes along.
}

func (r *scriptCall) command(ctx context.Context) *redis.StringCmd {
	if r.withText {
		return redis.NewStringCmd(ctx, "eval", scriptText, 1, r.name, r.argument[:])
	}
	return redis.NewStringCmd(ctx, "evalsha", scriptHash, 1, r.name, r.argument[:])
}

// pendingCall is a scriptCall that waits to share a round trip with others.
type pendingCall struct {
	scriptCall
	abandoned atomic.Bool // Its caller has gone, so it need not be sent.
	done      chan *redis.StringCmd
	timer     *time.Timer
}

var pendingCalls = sync.Pool{New: func() any {
	return &pendingCall{done: make(chan *redis.StringCmd, 1), timer: time.NewTimer(time.Hour)}
}}

// node is one server. Each has its own queue, so a stalled one holds up no other.
type node struct {
	addr  string
	redis *redis.Client

	mu      sync.Mutex
	batches int            // Being sent now. A call that is sent alone counts as one.
	queue   []*pendingCall // While it is not empty, some goroutine is sure to drain it.
}

// send runs r at most once, and returns the script's reply by r's deadline.
func (n *node) send(ctx context.Context, r scriptCall) (string, error) {
	n.mu.Lock()
	if n.batches == 0 && !r.asking {
		n.batches++
		n.mu.Unlock()
		return n.sendAlone(ctx, r)
	}
	call := pendingCalls.Get().(*pendingCall)
	call.scriptCall = r
	n.queue = append(n.queue, call)
	if n.batches < maxBatches && len(n.queue) == 1 { // An earlier call in the queue has arranged its draining already.
		n.batches++
		go n.drain()
	}
	n.mu.Unlock()

	call.timer.Reset(time.Until(r.deadline))
	var err error
	select {
	case command := <-call.done:
		call.timer.Stop()
		reply, err := command.Result()
		pendingCalls.Put(call)
		return reply, err
	case <-call.timer.C:
		err = context.DeadlineExceeded
	case <-ctx.Done():
		call.timer.Stop()
		err = ctx.Err()
	}
	call.abandoned.Store(true) // A batch may still hold it, so it is not reused.
	return "", err
}

// sendAlone makes the round trip on the caller's goroutine, and then has the calls that came meanwhile sent.
func (n *node) sendAlone(ctx context.Context, r scriptCall) (string, error) {
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.queue) == 0 {
			n.batches--
		} else {
			go n.drain()
		}
	}()
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	command := r.command(ctx)
	if err := n.redis.Process(ctx, command); err != nil {
		return "", err
	}
	return command.Result()
}

// drain sends batches until the queue is empty.
func (n *node) drain() {
	var batch []*pendingCall
	for {
		runtime.Gosched() // Callers that were just answered can then join this batch.
		n.mu.Lock()
		batch, n.queue = n.queue, batch[:0]
		if len(batch) == 0 {
			n.batches--
			n.mu.Unlock()
			return
		}
		n.mu.Unlock()
		n.sendBatch(batch)
		clear(batch)
	}
}

// sendBatch belongs to no caller's context: it lasts until the last deadline, and each call keeps its own.
func (n *node) sendBatch(batch []*pendingCall) {
	var last time.Time
	for _, r := range batch {
		if r.deadline.After(last) {
			last = r.deadline
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), last)
	defer cancel()

	pipe := n.redis.Pipeline()
	commands := make([]*redis.StringCmd, len(batch))
	for i, r := range batch {
		if r.abandoned.Load() {
			continue
		}
		if r.asking {
			pipe.Do(ctx, "asking")
		}
		commands[i] = r.command(ctx)
		_ = pipe.Process(ctx, commands[i]) // This only queues.
	}
	_, err := pipe.Exec(ctx)
	for i, command := range commands {
		if command == nil {
			continue
		}
		if command.Err() == nil && command.Val() == "" { // The connection was refused before it carried anything.
			command.SetErr(err)
		}
		batch[i].done <- command
	}
}
