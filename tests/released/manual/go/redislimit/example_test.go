package redislimit_test

import (
	"context"
	"errors"
	"log"
	"net/http"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
	"example.com/pawl/redislimit"
	"github.com/redis/go-redis/v9"
)

func Example() {
	client := redislimit.Dial(&redis.UniversalOptions{Addrs: []string{"redis.example:6379"}})
	defer client.Close()
	logins, err := client.NewLimiter("login", pawl.TokenBucket(5, time.Minute), redislimit.WithFailClosed())
	if err != nil {
		log.Fatal(err)
	}
	switch decision, err := logins.TryAcquire(context.Background(), "alice", 1); {
	case err == nil:
		log.Println("admitted, with", decision.Remaining, "left")
	case errors.Is(err, pawl.ErrLimited):
		log.Println("try again in", decision.RetryAfter)
	default:
		log.Println(err)
	}
}

func Example_middleware() {
	client := redislimit.Dial(&redis.UniversalOptions{Addrs: []string{"redis.example:6379"}})
	defer client.Close()
	limiter, err := client.NewLimiter("api", pawl.TokenBucket(100, time.Second), redislimit.WithFleetSize(4))
	if err != nil {
		log.Fatal(err)
	}
	limit := httplimit.Must(httplimit.New(httplimit.FromRemote(limiter)))
	log.Println(http.ListenAndServe("localhost:8080", limit.Wrap(http.DefaultServeMux)))
}
