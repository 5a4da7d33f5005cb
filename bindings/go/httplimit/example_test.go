//go:build go1.25

package httplimit_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

func ExampleNew() {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })

	limit, err := httplimit.New(httplimit.PerClient(pawl.SlidingWindow(2, time.Minute)))
	if err != nil {
		log.Fatal(err)
	}
	handler := limit.Wrap(mux)

	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
		fmt.Printf("%d remaining=%s retry=%q\n", w.Code, w.Header().Get("X-RateLimit-Remaining"), w.Header().Get("Retry-After"))
	}
	// Output:
	// 200 remaining=1 retry=""
	// 200 remaining=0 retry=""
	// 429 remaining=0 retry="60"
}

func ExamplePerKey() {
	user := func(r *http.Request, client string) string { return r.URL.Query().Get("user") }
	rows := func(r *http.Request) int { return len(r.URL.Query()["row"]) }
	limit := httplimit.Must(httplimit.New(
		httplimit.PerKey(pawl.SlidingWindow(3, time.Hour), user).Cost(rows).Named("rows"),
		httplimit.InFlight(200),
		httplimit.WithQueue(500, 2*time.Second),
	))
	handler := limit.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))

	for _, name := range []string{"ada", "ada", "grace"} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("GET", "/?row=1&row=2&user="+name, nil))
		fmt.Println(name, w.Code)
	}
	// Output:
	// ada 200
	// ada 429
	// grace 200
}

func ExampleWithProxies() {
	limit := httplimit.Must(httplimit.New(
		httplimit.PerClient(pawl.TokenBucket(100, time.Minute)),
		httplimit.WithProxies("X-Forwarded-For", "10.0.0.0/8", "unix"), // or "Forwarded", "X-Real-IP", ...
		httplimit.WithHook(func(_ *http.Request, e httplimit.Event) { fmt.Println(e.Key) }),
	))
	r := httptest.NewRequest("GET", "/", nil)
	r.RemoteAddr = "10.0.0.1:4000"
	r.Header.Set("X-Forwarded-For", "198.51.100.9, 192.0.2.7, 10.0.0.2") // The client made up the first.
	limit.Wrap(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), r)
	// Output: 192.0.2.7
}

// Try a limit on real traffic before it refuses anyone.
func ExampleWithDryRun() {
	user := func(r *http.Request, _ string) string { return r.URL.Query().Get("user") }
	limit := httplimit.Must(httplimit.New(
		httplimit.PerKey(pawl.TokenBucket(1, time.Hour), user).Named("exports"),
		httplimit.InFlight(100),
		httplimit.WithDryRun(),
		httplimit.WithHook(func(_ *http.Request, e httplimit.Event) {
			if e.Err != nil {
				fmt.Printf("%s would answer %q with %d\n", e.Limit, e.Key, e.Status)
			}
		}),
	))
	handler := limit.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fmt.Println("served") }))

	for range 2 {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/?user=ada", nil))
	}
	// Output:
	// served
	// exports would answer "ada" with 429
	// served
}
