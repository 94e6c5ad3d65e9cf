package server

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Listen opens a port for each replica, counting up from that of address, or free
// ones for port 0. An address without a host is on loopback.
func Listen(address string, replicas int) (listeners []net.Listener, _ error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("%q is not an address with a port; write one such as 127.0.0.1:8080", strings.TrimPrefix(address, ":"))
	}
	for range replicas {
		listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), strconv.FormatUint(port, 10)))
		if err != nil {
			for _, open := range listeners {
				_ = open.Close() // The failure to report is the other.
			}
			return nil, fmt.Errorf("%w; choose another address", err)
		}
		if listeners = append(listeners, listener); port > 0 {
			port++
		}
	}
	return listeners, nil
}
