package httplimit

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// The keys of peers that have no IP address.
const (
	unixPeer    = "unix"
	unknownPeer = "unknown"
)

// translated holds all of IPv4, for a server that has only IPv6 (RFC 6052). As one /64 it would be one client.
var translated = netip.MustParsePrefix("64:ff9b::/96")

// clients finds who sent a request.
type clients struct {
	ipv6Bits  int
	header    string // Canonical.
	proxies   []netip.Prefix
	trustUnix bool
}

func (c *clients) trust(header string, proxies []string) error {
	notInName := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}.`, r) }
	switch {
	case c.header != "":
		return errors.New("WithProxies is given twice; name all the proxies in one")
	case header == "" || strings.ContainsFunc(header, notInName):
		return fmt.Errorf("%q is not the name of a header", header)
	case len(proxies) == 0:
		return fmt.Errorf("no proxy is named for %s", header)
	}
	c.header = http.CanonicalHeaderKey(header)
	for _, text := range proxies {
		if text == unixPeer {
			c.trustUnix = true
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		} else if err != nil {
			return fmt.Errorf("the proxy %q is not an address, a CIDR range or %q", text, unixPeer)
		}
		// Peers are compared unmapped.
		if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
		}
		c.proxies = append(c.proxies, prefix)
	}
	return nil
}

func (c *clients) isProxy(addr netip.Addr) bool {
	return slices.ContainsFunc(c.proxies, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// key is the client of r, as text, so that rules and logs can name it. For IPv4 it is a piece of the
// request, which allocates nothing.
func (c *clients) key(r *http.Request) string {
	client, ok := parseHop(r.RemoteAddr)
	trusted := ok && c.isProxy(client.addr)
	if !ok {
		client.text = unknownPeer
		if _, unix := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); unix {
			client.text, trusted = unixPeer, c.trustUnix
		}
	}
	if trusted {
		client = c.behind(client, r.Header[c.header])
	}
	if translated.Contains(client.addr) {
		return netip.AddrFrom4([4]byte(client.addr.AsSlice()[12:])).String()
	}
	if client.addr.Is6() {
		var room [len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff/128")]byte
		return string(netip.PrefixFrom(client.addr, c.ipv6Bits).Masked().AppendTo(room[:0]))
	}
	return client.text
}

// behind walks back from a proxy to the first hop that is not one. It reads from the right, because whatever
// is left of that hop is the client's own writing. At junk it stops, and the last proxy counts as the client.
func (c *clients) behind(proxy hop, lines []string) hop {
	for i := len(lines) - 1; i >= 0; i-- {
		for rest := lines[i]; rest != ""; {
			var entry string
			if rest, entry = cutLast(rest, ','); entry == "" {
				continue
			}
			if c.header == "Forwarded" {
				entry = forwardedFor(entry)
			}
			next, ok := parseHop(entry)
			if !ok {
				return proxy
			} else if !c.isProxy(next.addr) {
				return next
			}
			proxy = next
		}
	}
	return proxy
}

// forwardedFor returns the "for" parameter of an element of a Forwarded header (RFC 7239).
func forwardedFor(element string) string {
	for element != "" {
		var pair string
		element, pair = cutLast(element, ';')
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// cutLast cuts list at its last separator outside quotes, and trims the last item.
func cutLast(list string, separator byte) (rest, last string) {
	quoted := false
	for i := len(list) - 1; i >= 0; i-- {
		switch {
		// Seen from the right, an opening quote is the first with no backslash before it.
		case list[i] == '"' && !(quoted && i > 0 && list[i-1] == '\\'):
			quoted = !quoted
		case list[i] == separator && !quoted:
			return list[:i], strings.TrimSpace(list[i+1:])
		}
	}
	return "", strings.TrimSpace(list)
}

// hop is an address, unmapped and with no zone. For IPv4, text is its one spelling.
type hop struct {
	addr netip.Addr
	text string
}

// parseHop reads an address, with or without brackets, a zone and a port.
func parseHop(text string) (hop, bool) {
	if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
		if text, _, bracketed = strings.Cut(inner, "]"); !bracketed {
			return hop{}, false
		}
	} else if colon := strings.IndexByte(text, ':'); colon >= 0 && colon == strings.LastIndexByte(text, ':') {
		text = text[:colon]
	}
	addr, err := netip.ParseAddr(text)
	if err != nil {
		return hop{}, false
	}
	if addr.Is4In6() {
		addr = addr.Unmap()
		text = addr.String()
	}
	return hop{addr.WithZone(""), text}, true
}
