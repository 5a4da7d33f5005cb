//go:build go1.25

package httplimit_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

func ExampleTransport() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()

	hosts, err := pawl.NewTable(pawl.TokenBucket(10, time.Second), pawl.WithKeys(100))
	if err != nil {
		log.Fatal(err)
	}
	client := &http.Client{Transport: &httplimit.Transport{PerHost: hosts}, Timeout: 30 * time.Second}
	response, err := client.Get(server.URL)
	if err != nil {
		log.Fatal(err)
	}
	response.Body.Close()
	fmt.Println(response.Status)

	// The pause outlasts the client's timeout, so this fails at once, unsent.
	_, err = client.Get(server.URL)
	fmt.Println(errors.Is(err, pawl.ErrDeadline))
	// Output:
	// 429 Too Many Requests
	// true
}
