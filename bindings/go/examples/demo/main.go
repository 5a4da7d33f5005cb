// Demo limits an HTTP server on loopback to 10 requests a second, and sends it 20 a second.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"example.com/pawl"
)

const (
	limit   = 10
	burst   = 10
	offered = 20
	seconds = 5
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(limit, time.Second).WithBurst(burst))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{
		ReadHeaderTimeout: time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if !limiter.Allow() {
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}),
	}
	go server.Serve(listener)
	defer server.Close()

	fmt.Printf("Go, %s transport: limit %d a second, burst %d, offered %d a second\n", pawl.Transport, limit, burst, offered)
	return load("http://" + listener.Addr().String())
}

// load sends evenly spaced requests, and checks how many passed against the quota.
func load(url string) error {
	client := &http.Client{Transport: new(http.Transport), Timeout: 5 * time.Second} // No proxy.
	var firstAnswered, lastSent time.Time
	total, start := 0, time.Now()
	for second := 0; second < seconds; second++ {
		passed := 0
		for i := 0; i < offered; i++ {
			time.Sleep(time.Until(start.Add(time.Duration(second*offered+i) * time.Second / offered)))
			lastSent = time.Now()
			ok, err := get(client, url)
			if err != nil {
				return err
			}
			if ok {
				passed++
			}
			if firstAnswered.IsZero() {
				firstAnswered = time.Now()
			}
		}
		fmt.Printf("  second %d: %2d passed, %2d refused\n", second+1, passed, offered-passed)
		total += passed
	}
	// The server's first and last decisions were at least the shorter span apart, and at most the longer.
	least, most := quotaOver(lastSent.Sub(firstAnswered)), quotaOver(time.Since(start))
	if total < least || total > most {
		return fmt.Errorf("%d passed, but the quota gives from %d to %d", total, least, most)
	}
	fmt.Printf("  %d of %d passed: the burst, and then %d a second\n", total, seconds*offered, limit)
	return nil
}

func quotaOver(span time.Duration) int { return burst + int(span*limit/time.Second) }

func get(client *http.Client, url string) (passed bool, err error) {
	response, err := client.Get(url)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK && code != http.StatusTooManyRequests {
		return false, fmt.Errorf("unexpected answer: %s", response.Status)
	}
	return response.StatusCode == http.StatusOK, nil
}
