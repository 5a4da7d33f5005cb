//go:build go1.25

package main

func Example() {
	main()
	// Output:
	// token bucket: 1 left, 0 left, limited; after Set: 1 left; after Del: no rule
	// fixed window: 1 left, 0 left, limited; after Set: 1 left; after Del: no rule
	// sliding window: 1 left, 0 left, limited; after Set: 1 left; after Del: no rule
	// leaky bucket: caller 3 is dropped
	// leaky bucket: caller 0 goes after 0s
	// leaky bucket: caller 1 goes after 200ms
	// leaky bucket: caller 2 goes after 400ms
}
