package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"time"
)

func init() { programs["echo-server"] = echoServer }

// echoServer writes its loopback address to a file. It answers /STATUS with that status, the request's method,
// body and X-Id, and the number of requests for that path in X-Count.
func echoServer() {
	var mu sync.Mutex
	counts := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		counts[r.URL.Path]++
		status, _ := strconv.Atoi(r.URL.Path[1:])
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Id", r.Header.Get("X-Id"))
		w.Header().Set("X-Count", strconv.Itoa(counts[r.URL.Path]))
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "%s %s", r.Method, body)
	}))
	if err := os.WriteFile(os.Args[1], []byte(server.URL+"\n"), 0o600); err != nil {
		log.Fatal(err)
	}
	time.Sleep(waitLimit)
}
