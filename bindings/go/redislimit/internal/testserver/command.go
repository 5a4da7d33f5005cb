package testserver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// Do runs one command on a connection of its own, and returns the reply's strings and numbers in order, flattened.
// A null adds nothing.
func (s *Server) Do(command ...string) []string {
	s.t.Helper()
	connection, err := net.DialTimeout("tcp", s.Addr, patience)
	s.check(err)
	defer connection.Close()
	s.check(connection.SetDeadline(time.Now().Add(patience)))
	request := fmt.Appendf(nil, "*%d\r\n", len(command))
	for _, word := range command {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	_, err = connection.Write(request)
	s.check(err)
	reply, err := readReply(bufio.NewReader(connection), nil)
	s.check(err)
	return reply
}

// Text is Do with the reply joined by spaces.
func (s *Server) Text(command ...string) string {
	s.t.Helper()
	return strings.Join(s.Do(command...), " ")
}

// Now reads the server's clock.
func (s *Server) Now() time.Time {
	s.t.Helper()
	var seconds, microseconds int64
	_, err := fmt.Sscan(s.Text("TIME"), &seconds, &microseconds)
	s.check(err)
	return time.Unix(seconds, microseconds*1000)
}

func readReply(reader *bufio.Reader, values []string) ([]string, error) {
	line, err := reader.ReadString('\n')
	if err != nil {
		return nil, err
	}
	kind, text := line[0], strings.TrimSuffix(line[1:], "\r\n")
	switch kind {
	case '-':
		return nil, errors.New(text)
	case '+', ':':
		return append(values, text), nil
	}
	length, err := strconv.Atoi(text)
	if err != nil || length < 0 {
		return values, err
	}
	if kind == '$' {
		bytes := make([]byte, length+len("\r\n"))
		_, err = io.ReadFull(reader, bytes)
		return append(values, string(bytes[:length])), err
	}
	for ; length > 0 && err == nil; length-- {
		values, err = readReply(reader, values)
	}
	return values, err
}
