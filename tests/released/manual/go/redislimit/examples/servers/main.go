// Command servers puts three HTTP servers behind one limit, floods them all, and checks what got through.
// It needs a Redis or Valkey: servers ADDRESS. The script examples/run starts one.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
	"example.com/pawl/redislimit"
	"github.com/redis/go-redis/v9"
)

const (
	serverCount      = 3
	perSecond, burst = 100, 50
	runTime          = 3 * time.Second
)

// serve runs one machine of the fleet under a flood. The machines share nothing but Redis.
// Failing closed makes a missing Redis an error here. By default each would go on with a local share.
func serve(addresses []string, prefix string, end time.Time) tally {
	client := redislimit.Dial(&redis.UniversalOptions{Addrs: addresses})
	defer client.Close()
	quota := pawl.TokenBucket(perSecond, time.Second).WithBurst(burst)
	limiter, err := client.NewLimiter(prefix, quota, redislimit.WithFailClosed(), redislimit.WithTimeout(time.Second))
	check(err)
	limit, err := httplimit.New(httplimit.FromRemote(limiter))
	check(err)

	server := httptest.NewServer(limit.Wrap(http.HandlerFunc(hello)))
	defer server.Close()
	return flood(server, end)
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }

type tally struct{ passed, refused int }

func flood(server *httptest.Server, end time.Time) (seen tally) {
	for ; time.Now().Before(end); time.Sleep(time.Millisecond) {
		response, err := server.Client().Get(server.URL)
		check(err)
		_, err = io.Copy(io.Discard, response.Body)
		check(err)
		check(response.Body.Close())
		switch response.StatusCode {
		case http.StatusOK:
			seen.passed++
		case http.StatusTooManyRequests:
			seen.refused++
		default:
			log.Fatalf("a server answered %s: is Redis running?", response.Status)
		}
	}
	return seen
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: servers ADDRESS, which is HOST:PORT or the absolute path of a socket")
	}
	fmt.Printf("%d servers share %d requests a second, with a burst of %d, for %v\n", serverCount, perSecond, burst, runTime)

	prefix := "demo-" + rand.Text() // Each run starts with a full bucket.
	var group sync.WaitGroup
	var tallies [serverCount]tally
	start := time.Now()
	for i := range tallies {
		group.Go(func() { tallies[i] = serve(os.Args[1:], prefix, start.Add(runTime)) })
	}
	group.Wait()
	most := burst + int(perSecond*time.Since(start).Seconds())

	var all tally
	for i, one := range tallies {
		fmt.Printf("server %d: %3d passed, %4d refused\n", i+1, one.passed, one.refused)
		all = tally{all.passed + one.passed, all.refused + one.refused}
	}
	fmt.Printf("together: %3d passed, %4d refused; the quota allows %d\n", all.passed, all.refused, most)
	if all.passed > most || all.passed < most*9/10 {
		log.Fatal("the total should be from 90% to 100% of what the quota allows")
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
