//go:build cgo

package main

import (
	"crypto/tls"
	"net/http"
	"sync"
)

var config = sync.OnceValue(func() *tls.Config { return &tls.Config{MinVersion: tls.VersionTLS12} })

func serve(w http.ResponseWriter, r *http.Request) { count(w, r.URL.Path) }

func init() {
	server := http.Server{Handler: http.HandlerFunc(serve), TLSConfig: config()}
	println(server.ListenAndServeTLS("", ""))
}
