module example.com/released

go 1.25

require (
	example.com/pawl v0.0.0
	example.com/pawl/redislimit v0.0.0
	github.com/redis/go-redis/v9 v9.22.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	go.uber.org/atomic v1.11.0 // indirect
	golang.org/x/sys v0.30.0 // indirect
)

replace example.com/pawl => ../../bindings/go

replace example.com/pawl/redislimit => ../../bindings/go/redislimit
