package main

import (
	"context"
	"net"
	"strings"
	"time"
)

// relay puts a loopback server at a distance. It forwards TCP, and holds each piece for half the round trip in
// either direction. It gives the URL to use in place of the server's, and lasts as long as ctx.
func relay(ctx context.Context, url string, roundTrip time.Duration) (string, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := (&net.Dialer{}).DialContext(ctx, "tcp", strings.TrimPrefix(url, "https://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go delay(near, far, roundTrip/2)
			go delay(far, near, roundTrip/2)
		}
	}()
	return "https://" + listener.Addr().String(), nil
}

// delay copies a stream without limiting its bandwidth, as a long cable does.
func delay(from, to net.Conn, by time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 4096)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			pieces <- piece{append([]byte(nil), buffer[:n]...), time.Now().Add(by)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // a broken connection ends the other direction's read, and so this one's
	}
}
