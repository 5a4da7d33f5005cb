//go:build go1.25

package netlimit_test

import (
	"fmt"
	"io"
	"log"
	"net"

	"example.com/pawl"
	"example.com/pawl/netlimit"
)

func ExampleWait() {
	permits, err := pawl.NewPermits(100)
	if err != nil {
		log.Fatal(err)
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	listener := netlimit.Wait(inner, permits) // Give this to http.Serve, or accept from it.
	defer listener.Close()

	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	conn, err := listener.Accept()
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	usage, _ := permits.Usage()
	fmt.Println(usage.Held, "of", usage.Limit, "open")
	// Output: 1 of 100 open
}

func ExampleShed() {
	permits, err := pawl.NewPermits(0) // Nobody gets in.
	if err != nil {
		log.Fatal(err)
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	listener := netlimit.Shed(inner, permits, func(conn net.Conn) { io.WriteString(conn, "421 too busy") })
	defer listener.Close()
	go listener.Accept()

	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	reply, _ := io.ReadAll(client)
	fmt.Println(string(reply))
	// Output: 421 too busy
}
